#pragma once

#include <algorithm>
#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

#include "case/case.hpp"

// Checkpoints' JSON is written as text, since a library would not repeat a key, keep an order or vary an escape.
namespace loadproof::cases {

inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

// Appends UTF-8 text as a JSON string. With `escapes`, slashes and all that is not ASCII are escaped too.
void append_json_string(std::string& json, std::string_view text, bool escapes);

// Appends texts and counts, one after the other. For what is written by the thousand, where parsing a format string
// would be most of the work.
template <class... Pieces>
void append_all(std::string& whole, const Pieces&... pieces) {
    const auto spelt = []<class Piece>(const Piece& piece) {
        if constexpr (std::unsigned_integral<Piece>) {
            return std::to_string(piece);
        } else if constexpr (std::is_array_v<Piece>) {
            return std::string_view(std::data(piece), std::size(piece) - 1);
        } else {
            return std::string_view(piece);
        }
    };
    [&whole](const auto&... texts) {
        const std::size_t start = whole.size();
        whole.resize_and_overwrite(start + (texts.size() + ...), [&](char* data, std::size_t /*room*/) {
            char* end = std::next(data, static_cast<std::ptrdiff_t>(start));
            ((end = std::copy_n(texts.data(), texts.size(), end)), ...);
            return end - data;
        });
    }(spelt(pieces)...);
}

template <class... Pieces>
[[nodiscard]] std::string joined(const Pieces&... pieces) {
    std::string whole;
    append_all(whole, pieces...);
    return whole;
}

// The members of one JSON object, which are given in any order once they are all there.
class JsonMembers {
public:
    // Starts the next one, and gives the text that it is to be appended to.
    [[nodiscard]] std::string& next();

    // With commas between them, and no braces.
    void append_to(std::string& json, Order order) const;

    [[nodiscard]] std::size_t length() const { return text_.size(); }

private:
    std::string text_;
    std::vector<std::size_t> starts_;
};

}  // namespace loadproof::cases
