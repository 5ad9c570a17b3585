#pragma once

#include <cstdint>
#include <memory>

#include <simdjson.h>

#include "io/source.hpp"

namespace loadproof {

using JsonValue = simdjson::dom::element;
using JsonObject = simdjson::dom::object;
using JsonArray = simdjson::dom::array;

// Parses JSON, refusing anything else with one code. A value lasts until the next parse; reusing a parser
// reuses its memory.
class JsonParser {
public:
    explicit JsonParser(Code malformed) : malformed_(malformed) {}

    // A whole file, which a person may have edited: it can start with a byte order mark.
    [[nodiscard]] Result<JsonObject> parse_file(File& file, std::uint64_t most_bytes);

    // The same for a file that holds a list.
    [[nodiscard]] Result<JsonArray> parse_list(File& file, std::uint64_t most_bytes);

    [[nodiscard]] Result<JsonObject> parse_range(File& file, std::uint64_t offset, std::uint64_t length);

    // The last object, as a value.
    [[nodiscard]] JsonValue root() const { return parser_.doc.root(); }

    // Gives up the last object's memory, which its strings view.
    [[nodiscard]] std::shared_ptr<const void> take_document();

private:
    [[nodiscard]] Result<JsonValue> value_in_file(File& file, std::uint64_t most_bytes);
    [[nodiscard]] Result<JsonValue> value_in_range(File& file, std::uint64_t offset, std::uint64_t length);
    [[nodiscard]] Result<JsonObject> expect_object(const File& file, JsonValue value) const;
    [[nodiscard]] Result<void> read_guarded(File& file, std::uint64_t offset, std::span<char> text) const;
    [[nodiscard]] Result<std::span<char>> text_buffer(const File& file, std::uint64_t length);

    Code malformed_;
    simdjson::padded_string text_;
    simdjson::dom::parser parser_;
};

// "an array", "null", "the number -1".
[[nodiscard]] std::string described(JsonValue value);

template <class T>
[[nodiscard]] std::optional<T> as(JsonValue value) {
    T typed{};
    if (value.get(typed) != simdjson::SUCCESS) return std::nullopt;
    return typed;
}

}  // namespace loadproof
