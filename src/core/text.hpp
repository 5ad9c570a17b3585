#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>

namespace loadproof {

// The value of text that is decimal digits and nothing else.
[[nodiscard]] std::optional<std::uint64_t> parse_digits(std::string_view text);

[[nodiscard]] bool equal_ignoring_case(std::string_view left, std::string_view right);
[[nodiscard]] std::string lower_case(std::string_view text);  // Of ASCII letters only.
[[nodiscard]] std::string_view trimmed(std::string_view text);

// The pieces between separators, without the empty ones.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

// Whether it is one of these words, which have spaces between them.
[[nodiscard]] bool has_word(std::string_view words, std::string_view word);

// Whether one of these words, which have spaces between them, is anywhere in the text.
[[nodiscard]] bool contains_any(std::string_view text, std::string_view words);

// The fewest letters to add, drop or change to make the one into the other.
[[nodiscard]] std::size_t edits_between(std::string_view typed, std::string_view name);

// 1234567 as "1,234,567".
[[nodiscard]] std::string grouped(std::uint64_t number);

// "1 file", "2 files".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);

// Quotes text from a file for a message, cut short where it is long.
[[nodiscard]] std::string excerpt(std::string_view text);

// "a, b, c and 4 more".
[[nodiscard]] std::string listed(std::span<const std::string> items, std::size_t at_most = 5);

// "a, b, c". fmt's own join would compile all of fmt's writers again in every folder.
template <class Items>
[[nodiscard]] std::string separated(const Items& items, std::string_view separator) {
    std::string text;
    for (std::string_view before; const auto& item : items) {
        text += std::exchange(before, separator);
        if constexpr (std::is_convertible_v<decltype(item), std::string_view>) {
            text += item;
        } else {
            text += fmt::format("{}", item);
        }
    }
    return text;
}

}  // namespace loadproof
