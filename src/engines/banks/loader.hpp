#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engines/banks/allocator.hpp"
#include "engines/banks/expert_reader.hpp"
#include "engines/banks/placement.hpp"

namespace loadproof {

struct LoadedBank {
    std::size_t layer = 0;  // In Banks::layers.
    std::size_t component = 0;
    bool is_pinned = false;
    std::span<char> memory;
};

// Views of what the allocator holds.
struct Loaded {
    std::vector<DeviceBlock> slot_caches;  // One for each component, or none.
    std::vector<std::span<char>> staging;  // Likewise.
    std::vector<LoadedBank> banks;
};

enum class LoadPhase : std::uint8_t { weights, pinned_banks, registration, pageable_banks };

// Called as each phase ends. A refusal stops the load.
using PhaseObserver = std::function<Result<void>(LoadPhase)>;

// Loads a model as an offloading engine would. Sizes come from the geometry and not from a plan's allocations, so that
// what it takes can contradict what was charged.
[[nodiscard]] Result<Loaded> load_model(const Estimate& model, const Placement& placement, ExpertReader& reader,
                                        Allocator& allocator, const PhaseObserver& phase_done = {});

}  // namespace loadproof
