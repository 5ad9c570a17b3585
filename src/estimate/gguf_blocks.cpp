#include "estimate/gguf_blocks.hpp"

#include "core/text.hpp"

namespace loadproof {
namespace {

// "ffn_up.3.weight".
bool is_legacy_expert(std::string_view role) {
    if (!role.starts_with("ffn_gate.") && !role.starts_with("ffn_up.") && !role.starts_with("ffn_down.")) return false;
    const auto steps = split(role, '.');
    return steps.size() == 3 && parse_digits(steps[1]) && steps[2] == "weight";
}

}  // namespace

std::map<std::uint64_t, GgufBlock> gguf_blocks(const Checkpoint& checkpoint) {
    constexpr std::string_view prefix = "blk.";
    std::map<std::uint64_t, GgufBlock> blocks;
    for (std::size_t file = 0; file < checkpoint.shards.size(); ++file) {
        for (const Tensor& tensor : checkpoint.shards[file].tensors) {
            const std::size_t dot = tensor.name.find('.', prefix.size());
            if (!tensor.name.starts_with(prefix) || dot == std::string_view::npos) continue;
            const std::string_view digits = tensor.name.substr(prefix.size(), dot - prefix.size());
            const auto number = parse_digits(digits);
            if (!number || (digits.starts_with('0') && digits.size() > 1)) continue;  // No loader asks for "blk.01".

            GgufBlock& block = blocks[*number];
            const std::string_view role = tensor.name.substr(dot + 1);
            const PlacedTensor placed{.tensor = &tensor, .file = file};
            if (role == "ffn_gate_exps.weight") block.gate = placed;
            if (role == "ffn_up_exps.weight") block.up = placed;
            if (role == "ffn_gate_up_exps.weight") block.fused_gate_up = placed;
            if (role == "ffn_down_exps.weight") block.down = placed;
            if (role == "ffn_gate_inp.weight") block.has_router = true;
            if (is_legacy_expert(role)) block.has_legacy_experts = true;
        }
    }
    return blocks;
}

}  // namespace loadproof
