#pragma once

#include <map>

#include "checkpoint/checkpoint.hpp"
#include "engines/banks/bank_formats.hpp"

// The routed experts of a safetensors model, as its tensors' names describe them.
namespace loadproof {

enum class Projection : std::uint8_t { gate, up, gate_up, down };

// The last step of a tensor's name, which says which part it is and hints at the format.
enum class Suffix : std::uint8_t { weight, blocks, scale, inverse_scale, global_scale, bias, input_scale, unknown };

struct ExpertTensor {
    const Tensor* tensor = nullptr;  // Null where headers were not read.
    std::uint32_t file = 0;
    std::uint32_t expert = 0;
};

// One projection of one layer.
struct StoredProjection {
    std::array<std::vector<ExpertTensor>, std::to_underlying(Suffix::unknown) + 1> by_suffix;
    bool is_stacked = false;  // One tensor holds all the experts.

    [[nodiscard]] const std::vector<ExpertTensor>& operator[](Suffix suffix) const {
        return by_suffix.at(std::to_underlying(suffix));
    }
    [[nodiscard]] bool has(Suffix suffix) const { return !(*this)[suffix].empty(); }
    // For any part but the global scale, which is never taken as it is stored.
    [[nodiscard]] const std::vector<ExpertTensor>& tensors_of(Part part) const;
};

using StoredLayer = std::map<Projection, StoredProjection>;

struct StoredExperts {
    std::map<std::uint64_t, StoredLayer> layers;  // Those named mtp.* are left out.
    std::string not_understood;                   // A name that hints at an expert, and fits no known pattern.
};

// It points into the checkpoint.
[[nodiscard]] StoredExperts find_stored_experts(const Checkpoint& checkpoint);

[[nodiscard]] std::string_view name_of(Projection projection);

}  // namespace loadproof
