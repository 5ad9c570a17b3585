#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/element_types.hpp"
#include "io/source.hpp"

namespace loadproof {

// An MoE model's expert geometry with no file, as an engine holds it.
struct LayerTable {
    struct Layer {
        const ElementType* gate = nullptr;  // Null where ungated.
        const ElementType* up = nullptr;
        const ElementType* down = nullptr;
    };

    std::string path;
    std::uint64_t hidden = 0;
    std::uint64_t intermediate = 0;
    std::uint64_t experts = 0;
    std::vector<Layer> layers;
};

// The table has no zero dimension, at least one layer, gates in all layers or in none, and rows of whole blocks.
[[nodiscard]] Result<LayerTable> read_layer_table(File& file);

}  // namespace loadproof
