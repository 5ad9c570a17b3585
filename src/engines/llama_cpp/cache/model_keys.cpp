// Restates llama_model_loader::get_key_or_arr in src/llama-model-loader.cpp.
#include "engines/llama_cpp/cache/model_keys.hpp"

#include "core/limits.hpp"
#include "core/text.hpp"

namespace loadproof::llama_cpp {

Result<ModelKeys> ModelKeys::of(const GgufMetadata& metadata, std::string_view architecture) {
    ModelKeys keys;
    keys.metadata_ = &metadata;
    keys.prefix_ = std::string(architecture) + '.';
    keys.layers_ = TRY(keys.required("block_count"));
    if (keys.layers_ <= limits::layers) return keys;
    return refuse(Code::over_limit, keys.path(), "it declares {} layers, and the limit is {}", grouped(keys.layers_),
                  grouped(limits::layers));
}

bool ModelKeys::is_list(std::string_view key) const {
    const GgufMetadata::Value* value = metadata_->find(full_name(key));
    return value != nullptr && value->type == GgufValueType::array;
}

Result<std::uint64_t> ModelKeys::count(std::string_view key, Fallback fallback) const {
    if (const auto stated = TRY(metadata_->count(full_name(key)))) return in_32_bits(key, *stated);
    if (fallback) return *fallback;
    return refuse(Code::incomplete_metadata, path(), "its cache cannot be sized without {}", excerpt(full_name(key)));
}

Result<std::uint64_t> ModelKeys::required(std::string_view key, Fallback fallback) const {
    if (const std::uint64_t value = TRY(count(key, fallback)); value > 0) return value;
    return refuse(Code::incomplete_metadata, path(), "{} must be above zero", excerpt(full_name(key)));
}

Result<GgufMetadata::Counts> ModelKeys::per_layer(std::string_view key, Fallback fallback) const {
    const PerLayer* listed = list_at(key);
    if (listed == nullptr) return GgufMetadata::Counts(layers_, TRY(count(key, fallback)));
    if (listed->size() != layers_) {
        return refuse(Code::mismatch, path(), "{} lists {}, but there are {}", excerpt(full_name(key)),
                      counted(listed->size(), "layer"), layers_);
    }
    if (const auto largest = in_32_bits(key, std::ranges::max(*listed)); !largest) return Refused(largest.error());
    return *listed;
}

Result<GgufMetadata::Counts> ModelKeys::flags_by_layer(std::string_view key) const {
    const PerLayer* listed = list_at(key);
    if (listed == nullptr) return per_layer(key);
    GgufMetadata::Counts flags = *listed;
    flags.resize(layers_);
    return flags;
}

Result<PerLayer> ModelKeys::at_least_one_for_each_layer(std::string_view key) const {
    const PerLayer* listed = list_at(key);
    return listed != nullptr && listed->size() > layers_ ? flags_by_layer(key) : per_layer(key);
}

Result<GgufMetadata::Counts> ModelKeys::layer_numbers(std::string_view key) const {
    if (!has(key)) return GgufMetadata::Counts();
    const GgufMetadata::Counts* listed = list_at(key);
    const auto is_a_layer = [this](std::uint64_t number) { return number < layers_; };
    if (listed != nullptr && std::ranges::all_of(*listed, is_a_layer)) return *listed;
    return refuse(Code::mismatch, path(), "{} must list some of its {}", excerpt(full_name(key)),
                  counted(layers_, "layer"));
}

const GgufMetadata::Counts* ModelKeys::list_at(std::string_view key) const {
    const GgufMetadata::Value* value = metadata_->find(full_name(key));
    return value == nullptr ? nullptr : std::get_if<GgufMetadata::Counts>(&value->content);
}

Result<std::uint64_t> ModelKeys::in_32_bits(std::string_view key, std::uint64_t value) const {
    if (value <= UINT32_MAX) return value;
    return refuse(Code::over_limit, path(), "{} is {}, which llama.cpp cannot hold", excerpt(full_name(key)), value);
}

}  // namespace loadproof::llama_cpp
