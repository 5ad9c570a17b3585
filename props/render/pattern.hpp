#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

// A sparse file is all zeros, where a misplaced copy compares equal. So generated experts hold a pattern instead.
namespace loadproof::cases {

// SplitMix64's finaliser: no two inputs give one output.
[[nodiscard]] constexpr std::uint64_t scrambled(std::uint64_t value) {
    value = (value ^ (value >> 30U)) * 0xBF58476D1CE4E5B9U;
    value = (value ^ (value >> 27U)) * 0x94D049BB133111EBU;
    return value ^ (value >> 31U);
}

// Names one stack of experts: a block's gate, up or down.
[[nodiscard]] constexpr std::uint64_t pattern_key(std::uint64_t block, std::size_t component, std::size_t piece) {
    return scrambled((block << 16U) + (component << 8U) + piece + 1);
}

// The stack's bytes from `offset` on. None is zero, so even a one-byte expert shows whether it was copied.
inline void write_pattern(std::uint64_t key, std::uint64_t offset, std::span<char> into) {
    constexpr std::size_t word_bytes = sizeof(std::uint64_t);
    const auto word_at = [key](std::uint64_t index) { return scrambled(key + index) | 0x0101010101010101U; };
    while (!into.empty()) {
        const std::size_t skipped = offset % word_bytes;
        std::size_t length = 0;
        for (; skipped == 0 && length + word_bytes <= into.size(); length += word_bytes) {
            const std::uint64_t word = word_at((offset + length) / word_bytes);
            std::memcpy(&into[length], &word, word_bytes);
        }
        if (length == 0) {
            const auto word = std::bit_cast<std::array<char, word_bytes>>(word_at(offset / word_bytes));
            length = std::min(word_bytes - skipped, into.size());
            std::ranges::copy(std::span(word).subspan(skipped, length), into.begin());
        }
        offset += length;
        into = into.subspan(length);
    }
}

}  // namespace loadproof::cases
