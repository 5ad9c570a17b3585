#pragma once

#include "engines/banks/stored_experts.hpp"

namespace loadproof {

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

// Holds one layer to the config, as far as headers were read and the stored format is known. That is by shapes and not
// by bytes, since a file's scales are seldom of the engine's type.
[[nodiscard]] Result<void> check_stored_layer(const Checkpoint& checkpoint, std::uint64_t number,
                                              const StoredLayer& layer, const ExpertGeometry& geometry,
                                              std::optional<BankFormat> stored_as);

}  // namespace loadproof
