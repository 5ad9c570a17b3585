#include "estimate/gguf_blocks.hpp"

#include "core/limits.hpp"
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
            if (role.starts_with("ffn_") && !role.starts_with("ffn_norm")) block.has_feed_forward = true;
            if (is_legacy_expert(role)) block.has_legacy_experts = true;
        }
    }
    return blocks;
}

std::optional<Warning> warn_of_bare_blocks(const Checkpoint& checkpoint, std::string_view architecture) {
    if (architecture.empty()) return std::nullopt;
    const auto count = [&](std::string_view key) {
        return checkpoint.metadata.count(fmt::format("{}.{}", architecture, key)).value_or(std::nullopt).value_or(0);
    };
    const std::uint64_t declared = std::min(count("block_count"), limits::layers);
    const std::uint64_t main_blocks = declared - std::min(declared, count("nextn_predict_layers"));
    const auto blocks = gguf_blocks(checkpoint);
    // In Nemotron-H a block is attention, Mamba or feed-forward, never two of them.
    const bool needs_feed_forward = count("expert_count") > 1 && !architecture.starts_with("nemotron_h");

    std::vector<std::string> bare;
    for (std::uint64_t number = 0; number < main_blocks && !blocks.empty(); ++number) {
        const auto found = blocks.find(number);
        if (found == blocks.end() || (needs_feed_forward && !found->second.has_feed_forward))
            bare.push_back(std::to_string(number));
    }
    if (bare.empty()) return std::nullopt;
    return Warning{"bare_blocks",
                   "these blocks have no feed-forward tensors, so an engine may not load this file: " + listed(bare)};
}

}  // namespace loadproof
