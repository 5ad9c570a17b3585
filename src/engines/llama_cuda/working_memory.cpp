#include "engines/llama_cuda/working_memory.hpp"

#include "engines/llama_cuda/context_costs.hpp"

namespace loadproof::llama_cuda {

Result<Bytes> working_memory(const LoadedModel& model, CacheSettings cache) {
    cache.ubatch_size = std::min(cache.ubatch_size, cache.context);
    cache.flash_attention = model.cache_shape.has_flash_attention;

    // The older build keeps room for the logits of every token in a step.
    const bool is_in_both = model.cache_shape.layers.contains(Build::older);
    const Settings settings{.cache = cache, .outputs = is_in_both ? cache.ubatch_size : cache.parallel};
    const std::array cards{card_with(0_B)};
    const Placement whole{.layers_by_gpu = {model.layers.size()}};
    Allocations allocations(model.cache_shape.path);
    ContextCosts(model, settings, cards, "").add_on_gpu(allocations, 0, whole.on_gpu(0), whole);

    Tally bytes;
    for (const Allocation& allocation : TRY(std::move(allocations).all())) {
        if (allocation.purpose != Purpose::cache) bytes += allocation.bytes;
    }
    return exact(bytes, model.cache_shape.path, "the working memory");
}

}  // namespace loadproof::llama_cuda
