#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "formats/gguf_metadata.hpp"
#include "formats/model_config.hpp"

namespace loadproof {

// How a config.json spells what is particular to its model.
enum class Dialect : std::uint8_t {
    plain,
    windowed,
    gemma3,
    gemma4,
    llama4,
    mla,
    delta_net,
    mamba,
    mamba2,
    nemotron_h,
    granite_hybrid,
    falcon_h1,
    lfm2,
    listed_windows,
    kda,
};

// A config's model_type, and the architecture that llama.cpp's converter makes of it.
struct ModelType {
    std::string_view names;  // With spaces between.
    std::string_view architecture;
    Dialect dialect{};
    std::uint32_t head_dim = 0;      // What transformers takes an absent one for. Zero is hidden_size over the heads.
    bool may_omit_kv_heads = false;  // Then each head has its own.
};

// Null for one that maps to no proven architecture.
[[nodiscard]] const ModelType* model_type_named(std::string_view name);

// Of the architectures that both builds have, and of those that only the newer one has.
[[nodiscard]] std::span<const ModelType> all_model_types();
[[nodiscard]] std::span<const ModelType> newer_model_types();

// The keys that bear on the cache, as llama.cpp's converter would write them for this model.
[[nodiscard]] Result<GgufMetadata> converted_config(const ModelConfig& config);

}  // namespace loadproof
