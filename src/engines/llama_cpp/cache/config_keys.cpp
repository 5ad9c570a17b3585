#include "engines/llama_cpp/cache/config_keys.hpp"

#include "core/text.hpp"

namespace loadproof::llama_cpp {

ConfigKeys::ConfigKeys(const ModelConfig& config, const ModelType& type)
    : config_(&config), type_(&type), keys_(config.path()) {
    keys_.set("general.architecture", std::string(type.architecture));
    for (const char letter : config.text("hybrid_override_pattern")) layer_types_.emplace_back(1, letter);
    if (layer_types_.empty()) layer_types_ = config.texts("layers_block_type");
    if (layer_types_.empty()) layer_types_ = config.texts("layer_types");
}

Result<void> ConfigKeys::count_layers(std::string_view name) {
    layers_ = TRY(given({name}, layer_types_.empty() ? Fallback() : layer_types_.size()));
    set("block_count", layers_);
    return {};
}

Result<void> ConfigKeys::check_count(std::string_view list, std::size_t length) const {
    if (length == layers_) return {};
    return refuse(Code::incomplete_metadata, config_->path(), "its {} give {}, but there are {}", list,
                  counted(length, "layer"), layers_);
}

GgufMetadata::Counts ConfigKeys::by_layer(std::string_view types, std::uint64_t theirs, std::uint64_t others) const {
    GgufMetadata::Counts counts(layer_types_.size());
    std::ranges::transform(layer_types_, counts.begin(),
                           [&](const std::string& type) { return has_word(types, type) ? theirs : others; });
    return counts;
}

Result<std::uint64_t> ConfigKeys::given(ModelConfig::Keys names, Fallback fallback) const {
    const auto stated = TRY(config_->count(names));
    if (!stated && !fallback)
        return refuse(Code::incomplete_metadata, config_->path(), "its cache cannot be sized without {}",
                      *names.begin());
    if (stated.value_or(0) > UINT32_MAX)
        return refuse(Code::over_limit, config_->path(), "its {} does not fit 32 bits", *names.begin());
    return stated ? *stated : *fallback;
}

Result<void> ConfigKeys::copy(std::string_view key, ModelConfig::Keys names, Fallback fallback) {
    set(key, TRY(given(names, fallback)));
    return {};
}

void ConfigKeys::set(std::string_view key, GgufMetadata::Content content) {
    keys_.set(fmt::format("{}.{}", type_->architecture, key), std::move(content));
}

void ConfigKeys::set_head_length(std::string_view suffix, std::uint64_t length) {
    set(fmt::format("attention.key_length{}", suffix), length);
    set(fmt::format("attention.value_length{}", suffix), length);
}

}  // namespace loadproof::llama_cpp
