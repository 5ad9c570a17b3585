#pragma once

#include <algorithm>
#include <concepts>
#include <string>
#include <string_view>

#include <fmt/format.h>

// Checkpoints' JSON is written as text, since a library would not repeat a key, keep an order or vary an escape.
namespace loadproof::cases {

inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

// Appends UTF-8 text as a JSON string. With `escapes`, slashes and all that is not ASCII are escaped too.
void append_json_string(std::string& json, std::string_view text, bool escapes);

// Texts and counts, one after the other. For what is written by the thousand, where parsing a format string would be
// most of the work.
template <class... Pieces>
[[nodiscard]] std::string joined(const Pieces&... pieces) {
    const auto spelt = []<class Piece>(const Piece& piece) {
        if constexpr (std::unsigned_integral<Piece>) {
            return fmt::format_int(piece);
        } else if constexpr (std::is_array_v<Piece>) {
            return std::string_view(std::data(piece), std::size(piece) - 1);
        } else {
            return std::string_view(piece);
        }
    };
    return [](const auto&... texts) {
        std::string whole((texts.size() + ...), '\0');
        auto end = whole.begin();
        ((end = std::copy_n(texts.data(), texts.size(), end)), ...);
        return whole;
    }(spelt(pieces)...);
}

}  // namespace loadproof::cases
