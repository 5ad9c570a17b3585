#pragma once

#include "cases/image.hpp"
#include "cases/types.hpp"

// The experts of a safetensors model: its tensors, its config, and the banks that they come to.
namespace loadproof::cases {

struct FixedBank {
    std::string name;
    Wide bytes = 0;            // Of one expert.
    std::vector<Wide> pieces;  // The same, as it is copied from the files.
};

// The format that the banks are sized in. Null where they are not sized.
[[nodiscard]] std::optional<StoredFormat> sized_format(const Case& example);
// One layer's banks, for a case that has a sized format.
[[nodiscard]] std::vector<FixedBank> fixed_banks(const Case& example);
// What leaves the weights for the banks.
[[nodiscard]] Wide banked_tensor_bytes(const Case& example);

// All that a layer holds of the experts.
[[nodiscard]] std::vector<Tensor> expert_tensors(const Case& example, std::uint64_t layer);
// The model with the experts' tensors dealt into its shards.
[[nodiscard]] SafetensorsModel with_experts_dealt(const Case& example);
void add_configs(Image& image, const Case& example);

}  // namespace loadproof::cases
