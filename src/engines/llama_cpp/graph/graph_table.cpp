// Restates llama_context::graph_max_nodes in src/llama-context.cpp, and ggml_hash_size in ggml/src/ggml.c.
#include "engines/llama_cpp/graph/graph_table.hpp"

#include <algorithm>
#include <array>

namespace loadproof::llama_cpp {
namespace {

// These are counted from the graphs that llama.cpp logs, and are the most in any architecture that comes near its
// table.
constexpr std::uint64_t entries_for_a_tensor = 4;  // Itself, and the nodes that use it.
constexpr std::uint64_t entries_for_a_state = 28;
constexpr std::uint64_t entries_to_convolve_heads = 100;
constexpr std::uint64_t entries_at_the_ends = 32;

// A quantised cache is rotated on the way in and out.
std::uint64_t entries_to_attend(const CacheSettings& cache) {
    const auto to_rotate = [](std::string_view type) { return type.contains('q') ? 6U : 0U; };
    const bool has_streams = cache.parallel > 1 && !cache.kv_unified;
    return (cache.flash_attention ? 17U : 22U) + to_rotate(cache.key_type) + to_rotate(cache.value_type) +
           (has_streams ? 2U : 0U);
}

// llama_context::graph_max_nodes. Some architectures have more, and those are far from needing it.
std::uint64_t table_for(std::uint64_t tensors) {
    const std::uint64_t nodes = std::max<std::uint64_t>(1024, 8 * tensors);

    // ggml_hash_size
    constexpr auto primes = std::to_array<std::uint64_t>({1031, 2053, 4099, 8209, 16'411, 32'771, 65'537});
    return nodes > primes.back() ? nodes : *std::ranges::lower_bound(primes, nodes);
}

}  // namespace

bool may_outgrow_its_graph_table(const LoadedModel& model, const Settings& settings) {
    std::uint64_t tensors = model.input.size();
    std::uint64_t entries = entries_at_the_ends;
    for (const LoadedLayer& layer : model.layers) {
        tensors += layer.tensors.size();
        entries += entries_for_a_tensor * layer.tensors.size();
        if (layer.cache.heads_read() > 0) entries += entries_to_attend(settings.cache);
        if (layer.cache.has_state) entries += entries_for_a_state;
        if (std::ranges::any_of(layer.tensors, is_of_routed_experts)) entries += 4 + (2 * model.experts_used);
        if (model.rules->layers.state == StateRule::convolved_heads) entries += entries_to_convolve_heads;
    }
    return !model.is_mtp && entries > table_for(tensors);
}

}  // namespace loadproof::llama_cpp
