#include <algorithm>

#include "estimate/bank_sizing.hpp"

namespace loadproof {
namespace {

bool names_routed_experts(std::string_view tensor) {
    return tensor.contains(".experts.") || tensor.starts_with("experts.") || tensor.contains(".switch_mlp.") ||
           tensor.contains(".block_sparse_moe.") || tensor.contains(".moe.");
}

}  // namespace

Result<BankSizing> size_safetensors_banks(const Checkpoint& checkpoint) {
    if (checkpoint.depth == Depth::sizes_only && !checkpoint.index) {
        return Unsized{"with no index and no headers, the tensors' names are unknown"};
    }
    const auto holds_experts = [](const Shard& shard) {
        return std::ranges::any_of(shard.tensors, names_routed_experts, &Tensor::name);
    };
    const bool has_experts =
        checkpoint.index
            ? std::ranges::any_of(
                  checkpoint.index->tensors_by_file,
                  [](auto& names) { return std::ranges::any_of(names, names_routed_experts, &HashedName::text); })
            : std::ranges::any_of(checkpoint.shards, holds_experts);
    if (has_experts) return Unsized{"no bank rule covers experts stored as safetensors"};
    return Dense{};
}

}  // namespace loadproof
