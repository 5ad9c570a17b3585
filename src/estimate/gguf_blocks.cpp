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

std::uint64_t declared_count(const Checkpoint& checkpoint, std::string_view key) {
    const std::string name = fmt::format("{}.{}", checkpoint.architecture.value_or(""), key);
    return checkpoint.metadata.count(name).value_or(std::nullopt).value_or(0);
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

std::uint64_t declared_main_blocks(const Checkpoint& checkpoint) {
    const std::uint64_t declared = std::min(declared_count(checkpoint, "block_count"), limits::layers);
    return declared - std::min(declared, declared_count(checkpoint, "nextn_predict_layers"));
}

std::optional<Warning> warn_of_bare_blocks(const Checkpoint& checkpoint) {
    if (!checkpoint.architecture) return std::nullopt;
    const std::uint64_t main_blocks = declared_main_blocks(checkpoint);
    const auto blocks = gguf_blocks(checkpoint);
    // In Nemotron-H a block is attention, Mamba or feed-forward, never two of them.
    const bool needs_feed_forward =
        declared_count(checkpoint, "expert_count") > 1 && !checkpoint.architecture->starts_with("nemotron_h");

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
