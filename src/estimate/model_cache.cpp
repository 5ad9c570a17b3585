#include "estimate/model_cache.hpp"

#include "cache/converted_config.hpp"

namespace loadproof {

Result<CacheShape> read_cache_shape(const Checkpoint& checkpoint, Source& source) {
    const std::string& path = checkpoint.shards.front().path;
    if (checkpoint.is_pipeline) return refuse_unproven(path, "no cache rule covers a pipeline");
    if (checkpoint.format == Format::gguf) {
        if (checkpoint.depth == Depth::headers) return cache_shape_of(checkpoint.metadata);
        return refuse_unproven(path, "a GGUF's cache follows from its header, which --sizes-only does not read");
    }
    const auto config = TRY(ModelConfig::read(source));
    if (!config) return refuse_unproven(config_name, "there is no such file, and the cache follows from it");
    return cache_shape_of(TRY(converted_config(*config)));
}

Result<bool> is_draft_model(const Checkpoint& checkpoint, Source& source, bool may_own_the_config) {
    if (checkpoint.format == Format::gguf) {
        return TRY(checkpoint.metadata.text("general.type")).value_or("model") == "model" &&
               checkpoint.architecture != "clip";
    }
    return may_own_the_config && TRY(source.stat(std::string(config_name))).kind != Entry::Kind::absent;
}

}  // namespace loadproof
