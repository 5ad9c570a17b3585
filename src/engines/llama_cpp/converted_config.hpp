#pragma once

#include "formats/gguf_metadata.hpp"
#include "formats/model_config.hpp"

namespace loadproof {

// The keys that bear on the cache, as llama.cpp's converter would write them for this model.
[[nodiscard]] Result<GgufMetadata> converted_config(const ModelConfig& config);

}  // namespace loadproof
