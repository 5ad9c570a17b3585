#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace loadproof {

// How many characters it holds for. Compilers turn blocks of a fixed length with a narrow sum into vector code, as long
// as the predicate is a lambda with no branches.
template <class Predicate>
[[nodiscard]] std::size_t count_quickly(std::string_view text, Predicate holds) {
    constexpr std::size_t block = 128;
    std::size_t count = 0;
    for (; text.size() >= block; text.remove_prefix(block)) {
        std::uint8_t sum = 0;
#pragma GCC unroll 8
        for (std::size_t i = 0; i < block; ++i) sum = static_cast<std::uint8_t>(sum + holds(text[i]));
        count += sum;
    }
    return count + static_cast<std::size_t>(std::ranges::count_if(text, holds));
}

// Whether a JSON string may hold it as it is, and it is ASCII.
[[nodiscard]] constexpr bool is_plain_character(char c) {
    return static_cast<unsigned char>(c - ' ') <= '~' - ' ' && c != '\\';
}

}  // namespace loadproof
