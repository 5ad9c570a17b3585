#include "subjects/protocol.hpp"

#include <charconv>
#include <cmath>
#include <set>

#include <nlohmann/json.hpp>

#include "case_file/case_schema.hpp"
#include "core/text.hpp"
#include "render/json_text.hpp"
#include "report/json_writer.hpp"
#include "subjects/serving.hpp"

namespace loadproof::subjects {
namespace {

using Json = nlohmann::json;

template <class T>
using Read = std::expected<T, std::string>;

// Null unless the line is an object with that key.
std::optional<Json> message_with(std::string_view line, const char* key) {
    if (!trimmed(line).starts_with('{')) return std::nullopt;
    std::optional<Json> message(std::in_place, Json::parse(line, nullptr, false));
    if (!message->is_object() || !message->contains(key)) return std::nullopt;
    // Many languages write a field that is not set as null.
    for (auto field = message->begin(); field != message->end();)
        field = field->is_null() ? message->erase(field) : std::next(field);
    return message->contains(key) ? message : std::nullopt;
}

std::optional<std::uint64_t> rounded(double number) {
    if (!std::isfinite(number) || number < 0) return std::nullopt;
    return static_cast<std::uint64_t>(std::min(std::round(number), static_cast<double>(Bytes::limit - 1)));
}

Read<std::uint64_t> count_in(const Json& value, std::string_view what) {
    if (const auto count = value.is_number() ? rounded(value.get<double>()) : std::nullopt) return *count;
    return std::unexpected(fmt::format("{} must be a number, zero or more", what));
}

std::string text_at(const Json& message, const char* key) {
    return message.contains(key) && message[key].is_string() ? message[key].get<std::string>() : "";
}

Read<std::vector<std::string>> words_at(const Json& message, const char* key) {
    if (!message.contains(key)) return {};
    const Json& list = message[key];
    if (list.is_array() && std::all_of(list.begin(), list.end(), [](const Json& word) { return word.is_string(); })) {
        return list.get<std::vector<std::string>>();
    }
    return std::unexpected(fmt::format("\"{}\" must be a list of strings", key));
}

// So that "GGUF" and "weightBytes" are asked, and not passed over.
std::string bare_letters(std::string_view word) {
    std::string letters = lower_case(word);
    std::erase_if(letters, [](char c) { return std::string_view("_-. ").contains(c); });
    return letters;
}

// A name that this release does not know is set aside, so that a newer adapter still works with it.
template <class Row, std::size_t Size, class Name = std::identity>
std::set<std::size_t> positions_in(const std::array<Row, Size>& table, const std::vector<std::string>& words,
                                   std::vector<std::string>& unknown, const Name& name = {}) {
    std::set<std::size_t> known;
    for (const std::string& word : words) {
        const auto is_it = [&](std::string_view each) { return bare_letters(each) == bare_letters(word); };
        const auto* found = std::ranges::find_if(table, is_it, name);
        if (found == table.end()) {
            unknown.push_back(word);
        } else {
            known.insert(static_cast<std::size_t>(found - table.begin()));
        }
    }
    return known;
}

Read<Hello> hello_in(const Json& message) {
    if (!message["loadproof_adapter"].is_number() || message["loadproof_adapter"] != protocol_version) {
        return std::unexpected(fmt::format("this loadproof speaks version {} of the protocol", protocol_version));
    }
    Hello hello{.name = text_at(message, "name"), .version = text_at(message, "version")};
    std::vector<std::string>& unknown = hello.not_understood;
    for (const std::size_t i : positions_in(names_for(cases::Format{}), TRY(words_at(message, "formats")), unknown))
        hello.formats.push_back(static_cast<cases::Format>(i));
    for (const std::size_t i :
         positions_in(all_quantities, TRY(words_at(message, "quantities")), unknown, &Quantity::name))
        hello.quantities.push_back(&all_quantities.at(i));
    // Only one kind of case goes with these, so it need not be named.
    const bool reads_a_machine = std::ranges::any_of(hello.quantities, &Quantity::is_of_a_machine);
    if (reads_a_machine && std::ranges::count(hello.formats, cases::Format::machine) == 0)
        hello.formats.push_back(cases::Format::machine);
    hello.without = TRY(words_at(message, "without"));
    hello.architectures = TRY(words_at(message, "architectures"));
    if (message.contains("features")) hello.features = TRY(words_at(message, "features"));
    if (message.contains("settings")) {
        hello.settings.emplace();
        for (const std::size_t i : positions_in(setting_names, TRY(words_at(message, "settings")), unknown))
            hello.settings->emplace_back(setting_names.at(i));
    }
    if (message.contains("layout")) {
        const auto layouts = positions_in(names_for(cases::Layout{}), {text_at(message, "layout")}, unknown);
        if (layouts.empty()) return std::unexpected(R"("layout" must be "uniform" or "compact")");
        hello.layout = static_cast<cases::Layout>(*layouts.begin());
    }
    if (hello.formats.empty() || hello.quantities.empty())
        return std::unexpected(fmt::format("it declares no known format, or no known quantity{}{}",
                                           unknown.empty() ? "" : "; these are unknown: ", listed(unknown)));
    return hello;
}

Read<std::vector<std::uint64_t>> layers_at(const Json& message, const char* key) {
    if (!message.contains(key) || !message[key].is_array())
        return std::unexpected(fmt::format("\"{}\" must be a list", key));
    std::vector<std::uint64_t> layers;
    for (const Json& layer : message[key]) layers.push_back(TRY(count_in(layer, "a layer")));
    return layers;
}

Read<Reply> reply_in(const Json& message, const Quantity& quantity) {
    Reply reply;
    if (message.contains("error"))
        return std::unexpected("it reported the error " + excerpt(text_at(message, "error")));
    for (const char* key : {"refused", "unsupported"}) {
        if (message.contains(key)) return Reply{.refusal = text_at(message, key)};
    }
    if (quantity.is_a_placement) {
        Residency& residency = reply.residency.emplace();
        residency.pinned_layers = TRY(layers_at(message, "pinned_layers"));
        residency.pageable_layers = TRY(layers_at(message, "pageable_layers"));
        return reply;
    }
    const bool is_a_verdict = quantity.name == "fits";
    if (is_a_verdict && message.contains("fits")) {
        const Json& fits = message["fits"];
        if (fits.is_number_float() && fits != 0 && fits != 1)
            return std::unexpected(R"("fits" must be true, false, 1 or 0)");
        reply.count = fits.is_boolean() ? (fits == true ? 1 : 0) : TRY(count_in(fits, "\"fits\""));
        return reply;
    }
    if (!message.contains("bytes"))
        return std::unexpected(
            fmt::format(R"(its reply has no "{}" and no "refused")", is_a_verdict ? "fits" : "bytes"));
    reply.count = TRY(count_in(message["bytes"], "\"bytes\""));
    if (!message.contains("tensors")) return reply;
    if (!message["tensors"].is_object()) return std::unexpected("\"tensors\" must be an object");
    auto& tensors = reply.tensors.emplace();
    for (const auto& [name, bytes] : message["tensors"].items())
        tensors[name] = TRY(count_in(bytes, "a tensor's size"));
    return reply;
}

}  // namespace

Heard<Hello> read_hello(std::string_view line) {
    const auto message = message_with(line, "loadproof_adapter");
    return message ? std::optional(hello_in(*message)) : std::nullopt;
}

Heard<Reply> read_reply(std::string_view line, std::uint64_t id, const Quantity& quantity) {
    const auto message = message_with(line, "id");
    if (!message || !(*message)["id"].is_number()) return std::nullopt;
    if ((*message)["id"] != id) return std::unexpected(fmt::format("it answered another request than number {}", id));
    return reply_in(*message, quantity);
}

std::string request_line(std::uint64_t id, const Question& question, const std::string& path) {
    JsonWriter json;
    json.value([&] {
        const auto& [example, quantity, layout, device_memory] = question;
        json.field("id", id).field("format", name_of(example.format())).field("quantity", quantity.name);
        if (quantity.is_of_a_machine) return;
        json.field("path", path).field("layout", name_of(layout));
        if (quantity.is_a_placement) json.field("pin_budget", example.launch->pin_budget.value_or(0));
        if (!quantity.needs_a_cache) return;
        for (const Setting& setting : settings_of(question, path))
            std::visit([&](const auto& value) { json.field(setting.name, value); }, setting.value);
    });
    return json.text();
}

std::optional<std::uint64_t> read_printed_count(std::string_view line, Fractions fractions) {
    if (line.starts_with(cases::utf8_mark)) line.remove_prefix(cases::utf8_mark.size());
    line = trimmed(line);
    double number = 0;
    const auto [end, error] = std::from_chars(line.begin(), line.end(), number);
    if (fractions == Fractions::refused && number != std::floor(number)) return std::nullopt;
    return error == std::errc() && end == line.end() ? rounded(number) : std::nullopt;
}

}  // namespace loadproof::subjects
