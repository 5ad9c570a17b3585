#include "experts/bank_sizing.hpp"

namespace loadproof {

Result<Banks> size_table_banks(const LayerTable& table, Layout layout) {
    const auto matrix = [&table](const ElementType& type, std::uint64_t row, std::uint64_t rows) -> Result<Piece> {
        return Piece{.expert_bytes = TRY(exact(type.bytes_of(row) * rows, table.path, "one expert"))};
    };
    std::vector<GgufLayerExperts> layers;
    for (const LayerTable::Layer& types : table.layers) {
        GgufLayerExperts layer{.block = layers.size()};
        if (types.gate != nullptr) layer.gate_up.push_back(TRY(matrix(*types.gate, table.hidden, table.intermediate)));
        layer.gate_up.push_back(TRY(matrix(*types.up, table.hidden, table.intermediate)));
        layer.down = TRY(matrix(*types.down, table.intermediate, table.hidden));
        layers.push_back(std::move(layer));
    }
    return lay_out_gguf_banks(layers, table.experts, layout, table.path);
}

}  // namespace loadproof
