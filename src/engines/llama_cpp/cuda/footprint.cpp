// Restates llama_model_base::load_tensors in src/llama-model.cpp.
#include "engines/llama_cpp/cuda/footprint.hpp"

namespace loadproof::llama_cpp {

Costs::Costs(const LoadedModel& model, const Settings& settings, std::span<const Card> cards, std::string prefix)
    : model_(&model), cards_(cards), prefix_(std::move(prefix)), weights_(model.layers.size()) {
    add_weights(model.layers);
    contexts_.emplace_back(model, settings, cards, prefix_);
}

void Costs::add_mtp(const LoadedModel& mtp, const Settings& settings) {
    add_weights(std::span(mtp.layers).first(mtp.layers.size() - 1));
    contexts_.emplace_back(mtp, settings, cards_, "MTP ");
}

void Costs::add_fixed(const Footprint& footprint) { std::ranges::copy(footprint, std::back_inserter(fixed_)); }

void Costs::add_weights(std::span<const LoadedLayer> layers) {
    for (std::size_t number = 0; number < layers.size(); ++number) {
        if (layers[number].tensors.empty()) continue;
        LayerWeights& layer = weights_[number] = {};
        for (const StoredTensor& stored : layers[number].tensors) {
            const bool is_routed = is_of_routed_experts(stored);
            (is_routed ? layer.experts : layer.others) += weight_on_a_gpu(*stored.tensor);
            (is_routed ? layer.experts_in_the_file : layer.others_in_the_file) += stored.tensor->bytes;
        }
    }
}

std::size_t Costs::end_of_experts() const {
    std::size_t end = weights_.size();
    while (end > 0 && weights_[end - 1].experts.bytes() == 0_B) --end;
    return end;
}

Result<Footprint> Costs::footprint_of(const Placement& placement) const {
    Footprint footprint;
    for (std::size_t gpu = 0; gpu < placement.layers_by_gpu.size(); ++gpu)
        std::ranges::move(TRY(on_gpu(gpu, placement.on_gpu(gpu), placement)), std::back_inserter(footprint));
    std::ranges::move(TRY(on_the_host(placement)), std::back_inserter(footprint));
    return footprint;
}

Result<Footprint> Costs::on_gpu(std::size_t gpu, LayerRange layers, const Placement& placement) const {
    Allocations allocations(model_->cache_shape.path);
    allocations.add(prefix_ + "weights", on_device(gpu), Purpose::weights, weights_on_a_gpu(layers, placement));
    for (const ContextCosts& context : contexts_) context.add_on_gpu(allocations, gpu, layers, placement);
    add_fixed_in(allocations, {on_device(gpu)});
    return std::move(allocations).all();
}

void Costs::add_fixed_in(Allocations& allocations, std::initializer_list<Place> places) const {
    for (const auto& [name, place, purpose, bytes, certainty] : fixed_) {
        if (std::ranges::count(places, place) > 0) allocations.add(name, place, purpose, bytes, certainty);
    }
}

Tally Costs::weights_on_a_gpu(LayerRange layers, const Placement& placement) const {
    const std::size_t output = weights_.size() - 1;
    Tally bytes;
    bool needs_rope = false;
    for (std::size_t layer = layers.first; layer < layers.end; ++layer) {
        bytes += weights_[layer].others;
        if (layer >= placement.cpu_expert_layers) bytes += weights_[layer].experts;
        const LoadedLayer& loaded = model_->layers[layer];
        const bool goes_without = loaded.cache.slides && model_->rules->has(slides_without_rope_factors);
        needs_rope = needs_rope || (loaded.cache.heads_read() > 0 && !loaded.tensors.empty() && !goes_without);
    }
    for (const Tensor* factors : model_->rope) bytes += needs_rope ? weight_on_a_gpu(*factors) : Tally();
    if (model_->tied_output != nullptr && layers.contains(output)) bytes += weight_on_a_gpu(*model_->tied_output);
    return bytes;
}

Result<Footprint> Costs::on_the_host(const Placement& placement) const {
    Tally weights;
    const bool maps_its_files = !cards_.front().is_integrated;
    for (const Tensor* tensor : model_->input)
        weights += tensor == model_->lazy_table && maps_its_files ? 0_B : tensor->bytes;
    for (const Tensor* tensor : model_->rope) weights += placement.host_layers > 0 ? tensor->bytes : 0_B;
    for (std::size_t layer = 0; layer < std::max(placement.host_layers, placement.cpu_expert_layers); ++layer) {
        weights += weights_[layer].experts_in_the_file;
        if (layer < placement.host_layers) weights += weights_[layer].others_in_the_file;
    }
    Allocations allocations(model_->cache_shape.path);
    allocations.add(prefix_ + "weights", pageable_memory, Purpose::weights, weights);
    for (const ContextCosts& context : contexts_) context.add_on_the_host(allocations, placement);
    add_fixed_in(allocations, {pageable_memory, pinned_memory});
    return std::move(allocations).all();
}

}  // namespace loadproof::llama_cpp
