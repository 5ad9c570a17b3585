#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "core/bytes.hpp"

namespace loadproof {

// How a tensor's elements are stored: in blocks of so many elements and so many bytes.
struct ElementType {
    std::string_view name;
    std::uint32_t block_elements;  // A power of two.
    std::uint32_t block_bytes;

    [[nodiscard]] constexpr bool divides(std::uint64_t elements) const {
        return (elements & (block_elements - 1)) == 0;
    }

    // For a count that it divides.
    constexpr Tally bytes_of(std::uint64_t elements) const {
        return Tally(elements >> static_cast<unsigned>(std::countr_zero(block_elements))) * block_bytes;
    }
};

// Each gives null for a type that is unknown or retired.
[[nodiscard]] const ElementType* safetensors_dtype(std::string_view name);
[[nodiscard]] const ElementType* ggml_type(std::uint64_t id);
[[nodiscard]] const ElementType* ggml_type(std::string_view name_in_any_case);

}  // namespace loadproof
