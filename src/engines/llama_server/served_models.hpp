#pragma once

#include "engines/llama_cuda/footprint.hpp"
#include "engines/llama_server/launch.hpp"
#include "estimate/estimate.hpp"

namespace loadproof::llama_server {

// All that one server loads. It points into the estimate.
struct ServedModels {
    llama_cuda::LoadedModel model;
    std::optional<llama_cuda::LoadedModel> mtp;
    std::optional<llama_cuda::LoadedModel> draft;
    std::string draft_path;  // Both are as seen from the model's folder.
    std::string projector_path;
    const Model* projector = nullptr;

    [[nodiscard]] static Result<ServedModels> of(const Estimate& estimate, const Launch& launch);

    [[nodiscard]] bool drafts() const { return mtp || draft; }

    // The draft model and the projector are whole on the first GPU.
    [[nodiscard]] Result<llama_cuda::Costs> costs(const llama_cuda::Settings& settings,
                                                  std::span<const Card> cards) const;

    // Why the footprint cannot be relied on. Empty if it can.
    [[nodiscard]] std::string why_unproven(const llama_cuda::Settings& settings, std::size_t gpus) const;
};

// The caches of a model and of what drafts for it, were they all on one GPU. It takes safetensors too.
[[nodiscard]] Result<Cache> cache_of(const Estimate& estimate, const Launch& launch);

}  // namespace loadproof::llama_server
