#pragma once

#include <algorithm>

#include "engines/banks/launch.hpp"
#include "estimate/estimate.hpp"

namespace loadproof {

// The planner's decisions. With the sized model, this is all that a loader needs.
struct Placement {
    bool has_device = true;
    bool has_host_banks = false;
    std::vector<std::uint64_t> pinned_layers;  // Numbered as in the checkpoint, ascending.
    std::vector<std::uint64_t> pageable_layers;
    std::uint64_t slots = 0;
    std::uint64_t staging_slots = 0;
    std::optional<Cache> cache;  // The estimate's, unless it has grown.
    Bytes ngram_table;           // This part of the weights stays on the host.

    [[nodiscard]] bool pins(const BankLayer& layer) const {
        return std::ranges::binary_search(pinned_layers, layer.block);
    }
};

// Puts the experts in host banks. Staging is charged to the pin budget first; then layers turn pageable from the two
// ends in turn, the first layer first, until the rest fits. With no known budget, all are pinned.
[[nodiscard]] Result<Placement> place_in_host_banks(const Banks& banks, const Machine& machine,
                                                    const BankLaunch& launch);

}  // namespace loadproof
