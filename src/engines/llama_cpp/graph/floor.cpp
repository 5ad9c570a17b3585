#include "engines/llama_cpp/graph/floor.hpp"

namespace loadproof::llama_cpp {
namespace {

// The gate, the up projection and their activation are live together. With no gate the activation is made in place.
Tally of_feeding_forward(const LoadedModel& model, const LoadedLayer& layer, const Settings& settings, bool is_routed) {
    Tally projected;
    Tally activation;
    for (const Product& product : products_in(model, layer)) {
        const bool is_of_that_network =
            product.name.ends_with("_exps.weight") == is_routed && !product.name.contains("shexp");
        if (!product.feeds_forward() || !is_of_that_network || product.name.starts_with("ffn_gate_inp")) continue;
        if (product.name.starts_with("ffn_down")) activation = product.input(settings);
        if (product.name.starts_with("ffn_up") || product.name.starts_with("ffn_gate"))
            projected += product.result(settings);
    }
    return is_at_most(projected, activation) ? projected : projected + activation;
}

// Without flash attention every score is kept as a float.
Tally of_attending(const LoadedModel& model, const LoadedLayer& layer, const Settings& settings) {
    const Attention attention = attention_of(model, layer, settings);
    const Tally mask = Tally(attention.cells) * settings.tokens();
    return settings.cache.flash_attention ? mask * half : (mask + attention.scores) * sizeof(float);
}

}  // namespace

Tally least_working_memory(const LoadedModel& model, const Settings& settings, std::size_t host_layers) {
    std::vector<const LoadedLayer*> blocks;
    for (std::size_t number = host_layers; number + 1 < model.layers.size(); ++number) {
        if (model.layers[number].is_run) blocks.push_back(&model.layers[number]);
    }
    Tally most;
    for (const LoadedLayer* layer : blocks) {
        most = larger_of(most, of_attending(model, *layer, settings));
        // The last block feeds forward only the tokens that have logits.
        if (layer == blocks.back()) break;
        for (const bool is_routed : {false, true})
            most = larger_of(most, of_feeding_forward(model, *layer, settings, is_routed));
    }
    return most;
}

}  // namespace loadproof::llama_cpp
