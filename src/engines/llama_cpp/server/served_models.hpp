#pragma once

#include "engines/llama_cpp/cuda/footprint.hpp"
#include "engines/llama_cpp/server/launch.hpp"
#include "engines/llama_cpp/server/saved_state.hpp"
#include "estimate/estimate.hpp"

namespace loadproof::llama_cpp {

// All that one server loads. It points into the estimate.
struct ServedModels {
    LoadedModel model;
    std::optional<LoadedModel> mtp;
    std::optional<LoadedModel> draft;
    std::optional<std::size_t> draft_number;  // Both are places among the estimate's companions.
    std::optional<std::size_t> projector_number;
    const CompanionModel* projector = nullptr;

    [[nodiscard]] static Result<ServedModels> of(const Estimate& estimate, const ServerArgs& launch);

    [[nodiscard]] bool drafts() const { return mtp || draft; }

    // The draft model and the projector are whole on the first GPU. The GPUs map what `most` would pin.
    [[nodiscard]] Result<Costs> costs(const Settings& settings, std::span<const Card> cards, SaveLimits most) const;

    [[nodiscard]] Result<SavedState> saved_state(const Settings& settings) const;

    // Why the footprint of all but the projector cannot be relied on. Empty if it can.
    [[nodiscard]] std::string why_unproven(const Settings& settings, std::size_t gpus) const;
};

// The caches of a model and of what drafts for it, were they all on one GPU. It takes safetensors too.
[[nodiscard]] Result<Cache> cache_of(const Estimate& estimate, const ServerArgs& launch, bool is_on_a_gpu = true);

}  // namespace loadproof::llama_cpp
