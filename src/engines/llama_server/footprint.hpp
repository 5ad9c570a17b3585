#pragma once

#include "engines/llama_server/cache_buffers.hpp"
#include "engines/llama_server/placement.hpp"
#include "engines/llama_server/step.hpp"

namespace loadproof::llama_server {

// What each layer costs under one launch's settings. It is worked out once, since a search tries many placements.
class Costs {
public:
    // It points into all three.
    Costs(const LoadedModel& model, const Settings& settings, std::span<const Card> cards);

    [[nodiscard]] Result<Footprint> footprint_of(const Placement& placement) const;

    // One GPU's part of that, were it to have these layers. The other GPUs' do not matter.
    [[nodiscard]] Result<Footprint> on_gpu(std::size_t gpu, LayerRange layers, const Placement& placement) const;

private:
    struct Layer {
        Tally weights;  // On a GPU, and without the routed experts.
        Tally experts;
        Tally weights_in_the_file;
        Tally experts_in_the_file;
        LayerStep step;
        std::vector<Tally> scratch_by_gpu;
    };

    [[nodiscard]] Tally weights_of(LayerRange layers, const Placement& placement) const;
    [[nodiscard]] Tally compute_buffer_of(std::size_t gpu, LayerRange own, const Placement& placement) const;
    [[nodiscard]] Tally copies_from_the_host(const Placement& placement) const;
    [[nodiscard]] static LayerRange worked_on_by(std::size_t gpu, LayerRange layers, const Placement& placement);
    [[nodiscard]] Tally masks_for(LayerRange layers) const;
    [[nodiscard]] Tally pool_of(std::size_t gpu, LayerRange own, const Placement& placement) const;
    [[nodiscard]] Result<Footprint> on_the_host(const Placement& placement) const;
    [[nodiscard]] Tally hidden_state() const { return floats_by_token(model_->embedding, *settings_); }
    [[nodiscard]] Tally logits() const { return Tally(model_->vocabulary) * settings_->cache.parallel * sizeof(float); }
    [[nodiscard]] std::size_t output_layer() const { return layers_.size() - 1; }

    const LoadedModel* model_;
    const Settings* settings_;
    std::vector<Layer> layers_;
    std::vector<Bytes> workspaces_;  // By GPU.
    std::vector<CacheBuffers> caches_on_a_gpu_;
    std::vector<CacheBuffers> caches_on_the_host_;
};

}  // namespace loadproof::llama_server
