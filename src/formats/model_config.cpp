#include "formats/model_config.hpp"

#include <algorithm>
#include <ranges>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/json.hpp"
#include "formats/json_guard.hpp"
#include "io/text_file.hpp"

namespace loadproof {
namespace {

// Python writes Infinity, NaN and integers of any length. As strings they parse, and are refused wherever they matter.
std::string with_odd_numbers_quoted(std::string whole) {
    constexpr std::size_t most_digits = 18;
    const auto is_digit = [](char c, char /*any*/) { return c >= '0' && c <= '9'; };
    const bool has_a_long_run =
        std::search_n(whole.begin(), whole.end(), most_digits + 1, '0', is_digit) != whole.end();
    if (!has_a_long_run && !whole.contains("Infinity") && !whole.contains("NaN")) return whole;

    std::string quoted;
    std::string_view text = whole;
    while (!text.empty()) {
        const std::string_view token = text.substr(0, json_token_length(text));
        const std::string_view magnitude = token.substr(token.starts_with('-') ? 1 : 0);
        const bool is_long =
            magnitude.size() > most_digits && magnitude.find_first_not_of("0123456789") == std::string_view::npos;
        const std::string_view quote = magnitude == "Infinity" || magnitude == "NaN" || is_long ? "\"" : "";
        quoted.append(quote).append(token).append(quote);
        text.remove_prefix(token.size());
    }
    return quoted;
}

// Of a repeated key Python keeps the last.
std::optional<JsonValue> value_at(JsonValue root, std::string_view key) {
    std::optional<JsonValue> found = root;
    for (const auto piece : std::views::split(key, '/')) {
        const std::string_view step(piece.begin(), piece.end());
        if (step.empty()) continue;
        const JsonValue parent = *std::exchange(found, std::nullopt);
        if (const auto object = as<JsonObject>(parent)) {
            for (const auto [name, value] : *object) found = name == step ? value : found;
        } else if (JsonValue item; parent.at(parse_digits(step).value_or(UINT64_MAX)).get(item) == simdjson::SUCCESS) {
            found = item;
        }
        if (!found) break;
    }
    return found;
}

std::vector<std::uint64_t> counts_in(std::optional<JsonValue> value) {
    const auto array = value ? as<JsonArray>(*value) : std::nullopt;
    if (!array) return {};
    std::vector<std::uint64_t> counts;
    for (const JsonValue item : *array) {
        if (item.get(counts.emplace_back()) != simdjson::SUCCESS) return {};
    }
    return counts;
}

std::string text_of(std::optional<JsonValue> value) {
    return std::string(value ? as<std::string_view>(*value).value_or("") : "");
}

}  // namespace

struct ModelConfig::Document {
    JsonParser parser{Code::incomplete_metadata};
    std::vector<JsonValue> sections;

    [[nodiscard]] std::optional<JsonValue> find(std::string_view key) const {
        for (const JsonValue section : sections) {
            if (const auto value = value_at(section, key); value && !value->is_null()) return value;
        }
        return std::nullopt;
    }
};

Result<std::optional<ModelConfig>> ModelConfig::read(Source& source, std::string_view name) {
    if (!TRY(source.has(name))) return std::nullopt;
    return TRY(parse(*TRY(source.open(std::string(name)))));
}

Result<ModelConfig> ModelConfig::parse(File& file) {
    TRY(check_size(file, limits::config_bytes));
    TextFile quoted(file.path(), with_odd_numbers_quoted(TRY(read_start(file, limits::config_bytes))));
    auto document = std::make_shared<Document>();
    TRY(document->parser.parse_file(quoted, quoted.size().count()));
    for (const char* key : {"text_config", "language_config", "llm_config", ""}) {
        if (const auto section = value_at(document->parser.root(), key)) document->sections.push_back(*section);
    }
    ModelConfig config;
    config.path_ = file.path();
    config.document_ = std::move(document);
    return config;
}

bool ModelConfig::has(std::string_view key) const { return document_->find(key).has_value(); }

Result<std::optional<std::uint64_t>> ModelConfig::count(Keys keys) const {
    for (const std::string_view key : keys) {
        const auto value = document_->find(key);
        if (!value) continue;
        if (const auto whole = as<std::uint64_t>(*value)) return whole;
        // Some models give one for each layer.
        const auto each = counts_in(value);
        if (each.empty())
            return refuse(Code::incomplete_metadata, path_, "{} must be a whole number, not {}", key,
                          described(*value));
        if (std::ranges::min(each) == std::ranges::max(each)) return each.front();
        return refuse(Code::unsupported, path_, "{} differs from layer to layer", key);
    }
    return std::nullopt;
}

std::optional<bool> ModelConfig::flag(std::string_view key) const { return document_->find(key).and_then(as<bool>); }

std::optional<double> ModelConfig::number(std::string_view key) const {
    return document_->find(key).and_then(as<double>);
}

bool ModelConfig::says(std::string_view key, std::string_view literal) const {
    const auto value = value_at(*std::ranges::find_if(document_->sections, &JsonValue::is_object), key);
    return value && described(*value) == literal;
}

std::string ModelConfig::text(std::string_view key) const { return text_of(document_->find(key)); }

std::string ModelConfig::outer_text(std::string_view key) const {
    return text_of(value_at(document_->parser.root(), key));
}

std::vector<std::string> ModelConfig::texts(std::string_view key) const {
    const auto value = document_->find(key);
    const auto array = value ? as<JsonArray>(*value) : std::nullopt;
    if (!array) return {};
    std::vector<std::string> found;
    for (const JsonValue item : *array) found.push_back(text_of(item));
    return found;
}

std::vector<std::uint64_t> ModelConfig::counts(std::string_view key) const { return counts_in(document_->find(key)); }

std::vector<std::pair<std::string, std::string>> ModelConfig::texts_in(std::string_view key,
                                                                       std::string_view inner) const {
    const auto value = document_->find(key);
    const auto members = value ? as<JsonObject>(*value) : std::nullopt;
    if (!members) return {};
    std::vector<std::pair<std::string, std::string>> found;
    for (const auto [name, member] : *members) found.emplace_back(name, text_of(value_at(member, inner)));
    return found;
}

}  // namespace loadproof
