#pragma once

#include "formats/model_config.hpp"

namespace loadproof::vllm {

enum class Storage : std::uint8_t { plain, fp8_blocks, fp8_rows, int8_rows, awq, gptq, packed, mxfp4 };

struct Quantization {
    Storage storage{};
    std::uint64_t bits = 16;
    std::uint64_t group = 0;  // The inputs that share a scale.

    [[nodiscard]] bool is_in_groups() const {
        return storage == Storage::awq || storage == Storage::gptq || storage == Storage::packed;
    }
};

// A scheme that is not proven is refused by its name.
[[nodiscard]] Result<Quantization> quantization_of(const ModelConfig& config);

[[nodiscard]] std::string_view name_of(Storage storage);

}  // namespace loadproof::vllm
