#include "experts/banks.hpp"

#include <utility>

namespace loadproof {
namespace {

constexpr Bytes slot_alignment = 64_B;

// A bank whose slots fit its own layer's expert.
Result<Bank> compact_bank(std::vector<Piece> pieces, std::string_view path) {
    Tally payload;
    for (const Piece& piece : pieces) payload += piece.expert_bytes;
    Bank bank{.pieces = std::move(pieces)};
    bank.payload = TRY(exact(payload, path, "one expert"));
    bank.stride = TRY(exact(round_up(payload, slot_alignment), path, "one expert"));
    return bank;
}

// In the uniform layout one slot holds the widest layer's expert, so that any layer can use any slot.
void settle_strides(Banks& banks) {
    for (std::size_t component = 0; component < banks.components.size(); ++component) {
        Bytes& widest = banks.components[component].widest_stride;
        for (const BankLayer& layer : banks.layers) widest = std::max(widest, layer.banks[component].stride);
        if (banks.layout == Layout::compact) continue;
        for (BankLayer& layer : banks.layers) layer.banks[component].stride = widest;
    }
}

}  // namespace

Result<void> add_up(Banks& banks, std::string_view path) {
    const auto checked = [path](Tally tally) { return exact(tally, path, "the expert banks"); };
    for (BankLayer& layer : banks.layers) {
        for (Bank& bank : layer.banks) {
            bank.bytes = TRY(checked(bank.stride * banks.experts));
            layer.bytes = TRY(checked(layer.bytes + bank.bytes));
            banks.payload_bytes = TRY(checked(banks.payload_bytes + (bank.payload * banks.experts)));
        }
        banks.total_bytes = TRY(checked(banks.total_bytes + layer.bytes));
    }
    return {};
}

Result<Banks> lay_out_gguf_banks(std::span<const GgufLayerExperts> layers, std::uint64_t experts, Layout layout,
                                 std::string_view path) {
    Banks banks{
        .format = "gguf", .layout = layout, .experts = experts, .components = {{.name = "gate_up"}, {.name = "down"}}};
    for (const GgufLayerExperts& layer : layers) {
        BankLayer& added = banks.layers.emplace_back(BankLayer{.block = layer.block});
        added.banks.push_back(TRY(compact_bank(layer.gate_up, path)));
        added.banks.push_back(TRY(compact_bank({layer.down}, path)));
    }
    settle_strides(banks);
    TRY(add_up(banks, path));
    if (!layers.front().down.stored.empty()) banks.stored_bytes = banks.payload_bytes;
    return banks;
}

std::string_view name_of(Layout layout) { return layout_names.at(std::to_underlying(layout)); }

}  // namespace loadproof
