#pragma once

#include <string>
#include <string_view>

// Checkpoints' JSON is written as text, since a library would not repeat a key, keep an order or vary an escape.
namespace loadproof::cases {

inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

// Appends UTF-8 text as a JSON string. With `escapes`, slashes and all that is not ASCII are escaped too.
void append_json_string(std::string& json, std::string_view text, bool escapes);

}  // namespace loadproof::cases
