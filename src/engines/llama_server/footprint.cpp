#include "engines/llama_server/footprint.hpp"

namespace loadproof::llama_server {
namespace {

constexpr std::uint64_t ubatches_in_a_pipeline = 4;

// Gathers one place's allocations, and the first that overflows.
class Allocations {
public:
    explicit Allocations(std::string_view path) : path_(path) {}

    void add(std::string_view name, Place place, Purpose purpose, Tally bytes, Certainty certainty = Certainty::exact) {
        if (!all_) return;
        const Result<Bytes> counted = exact(bytes, path_, name);
        if (!counted) all_ = Refused(counted.error());
        if (counted && *counted > 0_B) all_->push_back({std::string(name), place, purpose, *counted, certainty});
    }

    void add_caches(Place place, std::span<const CacheBuffers> by_layer, LayerRange layers) {
        CacheBuffers sum;
        for (const CacheBuffers& buffers : by_layer.subspan(layers.first, layers.size())) sum += buffers;
        add("KV cache", place, Purpose::cache, sum.full);
        add("sliding KV cache", place, Purpose::cache, sum.sliding);
        add("recurrent state", place, Purpose::cache, sum.state);
        add("rotation matrices", place, Purpose::rotation, sum.full_rotation);
        add("sliding rotation matrices", place, Purpose::rotation, sum.sliding_rotation);
    }

    [[nodiscard]] Result<Footprint> all() && { return std::move(all_); }

private:
    std::string_view path_;
    Result<Footprint> all_;
};

}  // namespace

Costs::Costs(const LoadedModel& model, const Settings& settings, std::span<const Card> cards)
    : model_(&model),
      settings_(&settings),
      caches_on_a_gpu_(cache_buffers_of(model, settings, true)),
      caches_on_the_host_(cache_buffers_of(model, settings, false)) {
    for (const Card& card : cards) workspaces_.push_back(card.capability.major >= 9 ? 32_MiB : 4_MiB);
    for (const LoadedLayer& loaded : model.layers) {
        Layer& layer = layers_.emplace_back();
        for (const StoredTensor& stored : loaded.tensors) {
            const bool is_routed = is_of_routed_experts(stored);
            (is_routed ? layer.experts : layer.weights) += bytes_on_a_gpu(*stored.tensor);
            (is_routed ? layer.experts_in_the_file : layer.weights_in_the_file) += stored.tensor->bytes;
        }
        if (&loaded == &model.layers.back()) break;
        layer.step = step_of(model, loaded, settings);
        for (const Card& card : cards) layer.scratch_by_gpu.push_back(scratch_of(model, loaded, settings, card));
    }

    // The server asks for the logits of one token in each sequence, so the output is a step of that many.
    LoadedLayer output = model.layers.back();
    if (model.tied_output != nullptr) output.tensors.push_back({.tensor = model.tied_output, .name = "output.weight"});
    Settings of_the_output = settings;
    of_the_output.cache.ubatch_size = settings.cache.parallel;
    layers_.back().step = step_of(model, output, of_the_output);
    for (const Card& card : cards)
        layers_.back().scratch_by_gpu.push_back(scratch_of(model, output, of_the_output, card));
}

Result<Footprint> Costs::footprint_of(const Placement& placement) const {
    Footprint footprint;
    for (std::size_t gpu = 0; gpu < placement.layers_by_gpu.size(); ++gpu)
        std::ranges::move(TRY(on_gpu(gpu, placement.on_gpu(gpu), placement)), std::back_inserter(footprint));
    std::ranges::move(TRY(on_the_host(placement)), std::back_inserter(footprint));
    return footprint;
}

Result<Footprint> Costs::on_gpu(std::size_t gpu, LayerRange layers, const Placement& placement) const {
    const Place place = on_device(gpu);
    Allocations allocations(model_->cache_shape.path);
    allocations.add("weights", place, Purpose::weights, weights_of(layers, placement));
    allocations.add_caches(place, caches_on_a_gpu_, layers);
    allocations.add("compute buffer", place, Purpose::compute, compute_buffer_of(gpu, layers, placement),
                    Certainty::at_most);
    allocations.add("scratch pool", place, Purpose::scratch, pool_of(gpu, layers, placement), Certainty::at_most);
    if (gpu == 0 || layers.size() > 0)
        allocations.add("cuBLAS workspace", place, Purpose::compute, workspaces_[gpu], Certainty::at_most);
    return std::move(allocations).all();
}

Tally Costs::weights_of(LayerRange layers, const Placement& placement) const {
    Tally bytes;
    bool has_a_block = false;
    for (std::size_t layer = layers.first; layer < layers.end; ++layer) {
        bytes += layers_[layer].weights;
        if (layer >= placement.cpu_expert_layers) bytes += layers_[layer].experts;
        has_a_block = has_a_block || (layer != output_layer() && !model_->layers[layer].tensors.empty());
    }
    for (const Tensor* factors : model_->rope) bytes += has_a_block ? bytes_on_a_gpu(*factors) : Tally();
    if (model_->tied_output != nullptr && layers.contains(output_layer()))
        bytes += bytes_on_a_gpu(*model_->tied_output);
    return bytes;
}

Tally Costs::masks_for(LayerRange layers) const {
    const auto range = std::span(model_->layers).subspan(layers.first, layers.size());
    Tally bytes;
    for (const bool slides : {false, true}) {
        const auto needs_it = [slides](const LoadedLayer& it) {
            return it.cache.kv_heads > 0 && it.cache.slides == slides;
        };
        if (std::ranges::any_of(range, needs_it)) bytes += mask_bytes(*model_, *settings_, slides);
    }
    return bytes;
}

// During a prompt the first GPU multiplies by the weights that live on the host, and reads the host's cache.
Tally Costs::copies_from_the_host(const Placement& placement) const {
    Tally most;
    for (std::size_t layer = 0; layer < placement.host_layers; ++layer) {
        if (layer == output_layer() && settings_->cache.parallel < 32) continue;  // Fewer tokens stay on the CPU.
        const LayerStep& step = layers_[layer].step;
        const CacheBuffers& cache = caches_on_a_gpu_[layer];
        const Tally for_mixing = step.mixing_weights + cache.full + cache.sliding + cache.state;
        most = larger_of(most, for_mixing + step.feed_forward_weights);
    }
    for (std::size_t layer = 0; layer < placement.cpu_expert_layers; ++layer)
        most = larger_of(most, layers_[layer].step.expert_weights);
    return most;
}

LayerRange Costs::worked_on_by(std::size_t gpu, LayerRange layers, const Placement& placement) {
    return gpu == 0 ? LayerRange{0, std::max(layers.end, placement.cpu_expert_layers)} : layers;
}

Tally Costs::compute_buffer_of(std::size_t gpu, LayerRange own, const Placement& placement) const {
    if (gpu > 0 && own.size() == 0) return {};
    const LayerRange layers = worked_on_by(gpu, own, placement);
    Work work;
    for (std::size_t layer = layers.first; layer < layers.end; ++layer) work.make_room_for(layers_[layer].step.work);

    // The hidden state comes in from the GPU before. The first layer gets it in four forms, for tokens and embeddings.
    const Tally positions = floats_by_token(64, *settings_);
    Tally inputs = masks_for(layers) + positions + (hidden_state() * (layers.first == 0 ? 4 : 1));
    if (own.first > 0) inputs += layers_[own.first - 1].step.crossing;
    if (own.size() > 0) inputs += layers_[own.end - 1].step.crossing;

    // Each half of a layer has its residual, its norm and its sum.
    const Tally residuals = hidden_state() * 6;
    const Tally copies = gpu == 0 ? copies_from_the_host(placement) : Tally();
    return (inputs * (placement.is_pipelined() ? ubatches_in_a_pipeline : 1)) + residuals + work.peak() + copies;
}

// It grows by whole granules, and what is aligned in it may spill into one more.
Tally Costs::pool_of(std::size_t gpu, LayerRange own, const Placement& placement) const {
    if (gpu > 0 && own.size() == 0) return {};
    const LayerRange layers = worked_on_by(gpu, own, placement);
    Tally most;
    for (std::size_t layer = layers.first; layer < layers.end; ++layer)
        most = larger_of(most, layers_[layer].scratch_by_gpu[gpu]);
    return round_up(most, 2_MiB) + 2_MiB;
}

Result<Footprint> Costs::on_the_host(const Placement& placement) const {
    Tally weights;
    Tally peak;
    for (const Tensor* tensor : model_->input) weights += tensor->bytes;
    for (const Tensor* tensor : model_->rope) weights += placement.host_layers > 0 ? tensor->bytes : 0_B;
    for (std::size_t layer = 0; layer < std::max(placement.host_layers, placement.cpu_expert_layers); ++layer) {
        const bool is_whole = layer < placement.host_layers;
        weights += layers_[layer].experts_in_the_file + (is_whole ? layers_[layer].weights_in_the_file : Tally());
        peak = larger_of(peak, is_whole ? layers_[layer].step.work.peak() : layers_[layer].step.work.feed_forward.all);
    }
    const Tally inputs = masks_for({0, layers_.size()}) + floats_by_token(64, *settings_) + (hidden_state() * 4);
    const Tally compute =
        (inputs * (placement.is_pipelined() ? ubatches_in_a_pipeline : 1)) + (hidden_state() * 4) + peak;

    Allocations allocations(model_->cache_shape.path);
    allocations.add("weights", pageable_memory, Purpose::weights, weights);
    allocations.add_caches(pageable_memory, caches_on_the_host_, {0, placement.host_layers});
    allocations.add("compute buffer", pinned_memory, Purpose::compute, compute, Certainty::at_most);
    allocations.add("logits", pinned_memory, Purpose::output, (logits() * 2) + 4_MiB, Certainty::at_most);
    return std::move(allocations).all();
}

}  // namespace loadproof::llama_server
