#include "estimate/model_cache.hpp"

#include "core/size_text.hpp"
#include "engines/llama_cpp/model_types.hpp"
#include "estimate/doubts.hpp"

namespace loadproof {

Result<std::optional<ModelConfig>> config_or_params(const Checkpoint& checkpoint, Source& source) {
    if (checkpoint.is_pipeline || checkpoint.format == Format::gguf) return std::nullopt;
    if (!checkpoint.config || *checkpoint.config) return checkpoint.config;
    return ModelConfig::read(source, params_name);
}

Result<CacheShape> read_cache_shape(const Checkpoint& checkpoint, Source& source) {
    const auto config = TRY(config_or_params(checkpoint, source));
    return config ? cache_shape_of(TRY(converted_config(*config))) : cache_shape_of(checkpoint);
}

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

std::optional<Warning> warn_of_small_stated_cache(const Checkpoint& checkpoint, Source& source,
                                                  const std::optional<CacheSettings>& settings, Bytes stated) {
    const auto warning = [stated](std::string_view why) {
        return Warning{"stated_cache_is_small", fmt::format("--cache-bytes is {}, {}", in_binary_units(stated), why)};
    };
    if (settings) {
        const Result<CacheShape> shape = read_cache_shape(checkpoint, source);
        const Result<Cache> by_rule = shape ? size_cache({&*shape, 1}, *settings) : Refused(shape.error());
        if (by_rule && stated < by_rule->total_bytes)
            return warning("and llama.cpp's rule gives " + in_binary_units(by_rule->total_bytes));
    }
    if (stated == 0_B || stated >= 1_MiB) return std::nullopt;
    return warning("since a number with no unit is in bytes");
}

Result<bool> is_draft_model(const Checkpoint& checkpoint, Source& source, bool may_own_the_config) {
    if (checkpoint.format == Format::gguf) {
        return checkpoint.metadata.text("general.type").value_or(std::nullopt).value_or("model") == "model" &&
               checkpoint.architecture != "clip";
    }
    // An adapter's folder often holds a copy of its base's config.
    if (!may_own_the_config || TRY(is_adapter(checkpoint, source))) return false;
    return TRY(source.has(config_name)) || TRY(source.has(params_name));
}

}  // namespace loadproof
