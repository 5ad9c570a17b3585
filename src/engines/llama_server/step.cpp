// ggml frees a tensor after its last use, and fills the holes as best it can.
#include "engines/llama_server/step.hpp"

#include "core/text.hpp"

namespace loadproof::llama_server {
namespace {

constexpr std::array stages{&Work::full_attention, &Work::sliding_attention, &Work::recurrence, &Work::feed_forward};

bool is_of_the_feed_forward(const Product& product) { return product.name.starts_with("ffn_"); }

bool ends_its_half(const Product& product) {
    return product.name.starts_with("ffn_down") || product.name.starts_with("attn_output") ||
           product.name.starts_with("ssm_out") || product.name.starts_with("shortconv.out_proj");
}

void add_tensors_around(Stage& stage, const Product& product, const Settings& settings) {
    const Tally result = floats_by_token(product.outputs, settings) * product.rows;
    const Tally input = floats_by_token(product.inputs, settings) * product.rows;
    stage.add(result);
    if (product.name.starts_with("ffn_gate_inp")) {
        stage.add(result, 4);  // The router's scores are biased, masked by group and sorted.
    } else if (is_of_the_feed_forward(product)) {
        if (ends_its_half(product)) stage.add(input);                        // The gated activation.
        if (ends_its_half(product) && product.is_routed) stage.add(result);  // The experts' results, weighted.
    } else if (ends_its_half(product)) {
        stage.add(input, 2);  // What the heads give, and that gated or made contiguous.
    } else {
        stage.add(result);  // Queries, keys and what is convolved are copied as they are split, joined or turned.
    }
}

Tally attention_tensors(const LoadedModel& model, const LoadedLayer& layer, const Settings& settings) {
    const Attention attention = attention_of(model, layer, settings);
    if (settings.flash_attention) {
        // The kernels read half floats, so a cache of any other type is converted whole.
        Tally converted;
        if (settings.cache.key_type != "f16") converted += attention.keys * half;
        const bool is_cast = settings.cache.value_type == "f32";
        if (settings.cache.value_type != "f16" && (model.cache_shape.caches_values || is_cast))
            converted += attention.values * half;
        return converted;
    }
    // With MLA the values are a view of the keys, which is transposed into a copy.
    const ElementType& key_type = *ggml_type(settings.cache.key_type);
    const Tally transposed = model.cache_shape.caches_values ? Tally() : attention.values * key_type.block_bytes;
    return (attention.scores * sizeof(float)) + transposed;
}

}  // namespace

std::vector<Product> products_in(const LoadedModel& model, const LoadedLayer& layer) {
    std::vector<Product> products;
    for (const StoredTensor& stored : layer.tensors) {
        const std::span<const std::uint64_t> shape = stored.tensor->shape;
        if (shape.size() < 2 || shape[1] == 1 || !stored.name.ends_with(".weight") ||
            contains_any(stored.name, "norm conv1d .conv."))
            continue;
        Product& product = products.emplace_back(stored.tensor, stored.name, shape[0], shape[1]);
        product.is_routed = is_of_routed_experts(stored);
        if (shape.size() > 2) product.rows = product.is_routed ? std::min(model.experts_used, shape[2]) : shape[2];
    }
    return products;
}

Attention attention_of(const LoadedModel& model, const LoadedLayer& layer, const Settings& settings) {
    const LayerCache& cache = layer.cache;
    if (cache.kv_heads == 0) return {};
    const CacheCells cells = cells_of(model.cache_shape, settings.cache);
    const Tally seen(cache.slides ? cells.sliding : cells.full);
    return {.scores = seen * settings.tokens() * layer.heads,
            .keys = seen * cells.streams * cache.kv_heads * cache.key_length,
            .values = seen * cells.streams * cache.kv_heads * cache.value_length};
}

Tally mask_bytes(const LoadedModel& model, const Settings& settings, bool slides) {
    const CacheCells cells = cells_of(model.cache_shape, settings.cache);
    const Tally seen(slides ? cells.sliding : cells.full);
    const Tally rows_to_read = seen * settings.cache.parallel * sizeof(std::int32_t);
    return (seen * settings.tokens() * (settings.flash_attention ? 2 : 4)) + rows_to_read;
}

void Work::make_room_for(const Work& other) {
    for (const auto stage : stages) {
        (this->*stage).all = larger_of((this->*stage).all, (other.*stage).all);
        (this->*stage).largest = larger_of((this->*stage).largest, (other.*stage).largest);
    }
}

Tally Work::peak() const {
    Tally most;
    for (const auto live : stages) {
        Tally bytes;
        for (const auto stage : stages) bytes += stage == live ? (this->*stage).all : (this->*stage).largest;
        most = larger_of(most, bytes);
    }
    return most;
}

LayerStep step_of(const LoadedModel& model, const LoadedLayer& layer, const Settings& settings) {
    LayerStep step;
    Stage& attention = layer.cache.slides ? step.work.sliding_attention : step.work.full_attention;
    Stage& mixing = layer.cache.has_state ? step.work.recurrence : attention;
    attention.add(attention_tensors(model, layer, settings));
    if (layer.cache.has_state) {
        // Each sequence's state is read into one copy, and comes out as another.
        const CacheShape& shape = model.cache_shape;
        mixing.add((shape.convolution_state + shape.recurrent_state) * settings.cache.parallel, 2);
    }
    for (const Product& product : products_in(model, layer)) {
        const bool feeds_forward = is_of_the_feed_forward(product);
        add_tensors_around(feeds_forward ? step.work.feed_forward : mixing, product, settings);
        if (product.name == "ssm_in.weight") step.crossing = floats_by_token(product.outputs, settings);
        Tally& largest = feeds_forward ? step.feed_forward_weights : step.mixing_weights;
        largest = larger_of(largest, bytes_on_a_gpu(*product.weight));
        if (product.is_routed) step.expert_weights = larger_of(step.expert_weights, bytes_on_a_gpu(*product.weight));
    }
    return step;
}

}  // namespace loadproof::llama_server
