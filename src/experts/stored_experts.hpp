#pragma once

#include <map>

#include "checkpoint/checkpoint.hpp"
#include "experts/bank_formats.hpp"
#include "formats/model_config.hpp"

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

// What the config says of the experts.
struct ExpertGeometry {
    std::uint64_t hidden = 0;
    std::uint64_t intermediate = 0;
    std::uint64_t experts = 0;
    bool is_gated = false;

    [[nodiscard]] Matrix of(Projection projection) const {
        if (projection == Projection::down) return {.rows = hidden, .columns = intermediate};
        return {.rows = projection == Projection::gate_up && is_gated ? 2 * intermediate : intermediate,
                .columns = hidden};
    }
};

// Why no rule can read these experts, if they are whole but stored in a way that none knows.
[[nodiscard]] std::optional<std::string> unknown_way_of_storing(const Checkpoint& checkpoint,
                                                                const StoredExperts& stored,
                                                                const ExpertGeometry& geometry);

// A bias or a scale that has lost its weights is damage, and must not pass for a format that nobody knows.
[[nodiscard]] Result<void> check_no_weights_are_lost(const Checkpoint& checkpoint, std::uint64_t number,
                                                     const StoredLayer& layer);

// Holds one layer to the config, as far as headers were read and the stored format is known. That is by shapes and not
// by bytes, since a file's scales are seldom of the engine's type.
[[nodiscard]] Result<void> check_stored_layer(const Checkpoint& checkpoint, std::uint64_t number,
                                              const StoredLayer& layer, const ExpertGeometry& geometry,
                                              std::optional<BankFormat> stored_as);

// The one format that all these experts are stored in. The error says why there is none.
using Detected = std::expected<BankFormat, std::string>;

// The names and dtypes decide. The configs settle what those leave open.
[[nodiscard]] Result<Detected> detect_format(const StoredExperts& experts, const ModelConfig& config, Source& source);

}  // namespace loadproof
