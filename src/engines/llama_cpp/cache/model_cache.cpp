#include "engines/llama_cpp/cache/model_cache.hpp"

#include "engines/llama_cpp/cache/config_keys.hpp"
#include "io/subfolder.hpp"

namespace loadproof::llama_cpp {

Result<CacheShape> cache_shape_of(const Checkpoint& checkpoint) {
    const std::string& path = checkpoint.shards.front().path;
    if (checkpoint.is_pipeline) return refuse_unproven(path, "no cache rule covers a pipeline");
    if (checkpoint.format == Format::gguf) {
        if (checkpoint.depth == Depth::headers) return cache_shape_of(checkpoint.metadata);
        return refuse_unproven(path, "a GGUF's cache follows from its header, which --sizes-only does not read");
    }
    const auto config = TRY(checkpoint.config);
    if (!config) return refuse_unproven(config_name, "there is no such file, and the cache follows from it");
    return cache_shape_of(TRY(converted_config(*config)));
}

Result<std::vector<CacheShape>> cache_shapes_of(const Estimate& estimate) {
    const auto shape_of = [](const RunningModel& running) -> Result<CacheShape> {
        const auto config = TRY(running.config);
        return config ? cache_shape_of(TRY(converted_config(*config))) : cache_shape_of(running.model->checkpoint());
    };
    std::vector<CacheShape> shapes;
    shapes.reserve(estimate.running.size());
    for (const RunningModel& each : estimate.running)
        shapes.push_back(TRY(seen_from_above(estimate.folder, seen_from_above(each.folder, shape_of(each)))));
    return shapes;
}

CacheRule cache_rule_of(std::vector<CacheShape> shapes) {
    Result<std::uint64_t> trained_context = trained_context_of(shapes.front());
    return {[all = std::make_shared<const std::vector<CacheShape>>(std::move(shapes))](const CacheSettings& settings) {
                return size_cache(*all, settings);
            },
            std::move(trained_context)};
}

}  // namespace loadproof::llama_cpp
