// How far a case goes in each count, size, length and depth that an estimator may have a hidden limit on.
#pragma once

#include <array>

#include "case/traits.hpp"

namespace loadproof::cases {

enum class Extent : std::uint8_t {
    files,
    tensors,
    layers,
    experts,
    total_bytes,
    file_bytes,
    index_bytes,
    header_bytes,
    keys,
    vocabulary,
    dimensions,
    name_length,
    path_length,
    folder_depth,
    context,
};

inline constexpr auto extent_names = std::to_array<std::string_view>(
    {"files", "tensors", "layers", "experts", "total_bytes", "file_bytes", "index_bytes", "header_bytes", "keys",
     "vocabulary", "dimensions", "name_length", "path_length", "folder_depth", "context"});

struct Extents {
    std::array<std::uint64_t, extent_names.size()> most{};

    [[nodiscard]] std::uint64_t operator[](Extent extent) const { return most.at(std::to_underlying(extent)); }
    void reach(Extent extent, std::uint64_t value);
    void reach(const Extents& other);
};

// It renders the case, to measure its files.
[[nodiscard]] Extents extents_of(const Case& example);

// For a case that is no manifest.
[[nodiscard]] Traits extreme_traits_of(const Case& example);

}  // namespace loadproof::cases
