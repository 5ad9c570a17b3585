#include "formats/json.hpp"

#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/json_guard.hpp"

namespace loadproof {
namespace {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

bool looks_like_utf16(std::string_view start) {
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) return true;
    return start.size() >= 2 && ((start[0] == '{' && start[1] == '\0') || (start[0] == '\0' && start[1] == '{'));
}

std::string_view explained(simdjson::error_code error) {
    switch (error) {
        case simdjson::EMPTY: return "it is empty";
        case simdjson::UTF8_ERROR: return "it is not UTF-8";
        case simdjson::NUMBER_ERROR: return "a number is malformed or too large";
        case simdjson::UNCLOSED_STRING: return "it ends inside a string";
        case simdjson::STRING_ERROR: return "a string has a bad escape";
        case simdjson::UNESCAPED_CHARS: return "a string has an unescaped control character";
        default: return "a comma, colon or bracket is missing or out of place";
    }
}

Refused nests_too_deep(const File& file) {
    return refuse(Code::over_limit, file.path(), "its JSON nests {} deep or more", limits::json_depth);
}

}  // namespace

Result<JsonObject> JsonParser::parse_file(File& file, std::uint64_t most_bytes) {
    return expect_object(file, TRY(value_in_file(file, most_bytes)));
}

Result<JsonArray> JsonParser::parse_list(File& file, std::uint64_t most_bytes) {
    const JsonValue value = TRY(value_in_file(file, most_bytes));
    if (const auto list = as<JsonArray>(value)) return *list;
    return refuse(malformed_, file.path(), "expected a JSON list, found {}", described(value));
}

Result<JsonObject> JsonParser::parse_range(File& file, std::uint64_t offset, std::uint64_t length) {
    return expect_object(file, TRY(value_in_range(file, offset, length)));
}

Result<JsonObject> JsonParser::expect_object(const File& file, JsonValue value) const {
    if (const auto object = as<JsonObject>(value)) return *object;
    return refuse(malformed_, file.path(), "expected a JSON object, found {}", described(value));
}

Result<JsonValue> JsonParser::value_in_file(File& file, std::uint64_t most_bytes) {
    const std::uint64_t size = file.size().count();
    TRY(check_size(file, most_bytes));
    const std::string start = TRY(read_start(file, utf8_mark.size()));
    if (looks_like_utf16(start)) return refuse(malformed_, file.path(), "it is saved as UTF-16, and must be UTF-8");
    const std::uint64_t skipped = start == utf8_mark ? utf8_mark.size() : 0;
    return value_in_range(file, skipped, size - skipped);
}

Result<JsonValue> JsonParser::value_in_range(File& file, std::uint64_t offset, std::uint64_t length) {
    const std::span<char> text = TRY(text_buffer(file, length));
    TRY(read_guarded(file, offset, text));

    JsonValue root;
    simdjson::error_code error = simdjson::SUCCESS;
    if (parser_.capacity() < text_.size()) error = parser_.allocate(text_.size(), limits::json_depth);
    if (error == simdjson::SUCCESS) error = parser_.parse(text.data(), text.size(), false).get(root);

    if (error == simdjson::MEMALLOC) return refuse(Code::out_of_memory, file.path(), "no memory to parse it");
    if (error == simdjson::DEPTH_ERROR) return nests_too_deep(file);
    if (error != simdjson::SUCCESS) {
        const auto diagnosis = diagnose_json({text.data(), text.size()});
        return refuse(malformed_, file.path(), "expected JSON, but {}",
                      diagnosis.value_or(std::string(explained(error))));
    }
    return root;
}

Result<void> JsonParser::read_guarded(File& file, std::uint64_t offset, std::span<char> text) const {
    if (text.size() <= (1_MiB).count()) return file.read(offset, text);
    JsonGuard guard;
    for (std::size_t done = 0; done < text.size();) {
        const std::size_t length = std::min((done == 0 ? 64_KiB : 256_KiB).count(), text.size() - done);
        TRY(file.read(offset + done, text.subspan(done, length)));
        done += length;
        const JsonGuard::Finding finding = guard.look_at({text.data(), done});
        if (finding == JsonGuard::Finding::too_deep) return nests_too_deep(file);
        if (finding == JsonGuard::Finding::nul)
            return refuse(malformed_, file.path(), "expected JSON, but it has zero bytes in it");
    }
    return {};
}

Result<std::span<char>> JsonParser::text_buffer(const File& file, std::uint64_t length) {
    if (text_.size() <= length) {
        text_ = simdjson::padded_string(length + (length / 8) + 64);  // Headroom: the next shard's is about as long.
        if (text_.data() == nullptr) {
            text_ = simdjson::padded_string();
            return refuse(Code::out_of_memory, file.path(), "no memory to read {} bytes of it", grouped(length));
        }
    }
    // simdjson reads past the end of the text.
    const std::span buffer(text_.data(), text_.size() + simdjson::SIMDJSON_PADDING);
    std::ranges::fill(buffer.subspan(length, simdjson::SIMDJSON_PADDING), '\0');
    return buffer.first(length);
}

std::shared_ptr<const void> JsonParser::take_document() { return std::move(parser_.doc.string_buf); }

std::string described(JsonValue value) {
    if (value.is_object()) return "an object";
    if (value.is_array()) return "an array";
    if (const auto text = as<std::string_view>(value)) return "the string " + excerpt(*text);
    if (const auto truth = as<bool>(value)) return *truth ? "true" : "false";
    if (const auto whole = as<std::int64_t>(value)) return fmt::format("the number {}", *whole);
    if (const auto number = as<double>(value)) return fmt::format("the number {:#}", *number);
    return "null";
}

}  // namespace loadproof
