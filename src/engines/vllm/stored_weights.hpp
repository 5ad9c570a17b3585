// A checkpoint's tensors as the matrices that vLLM will hold.
#pragma once

#include "checkpoint/checkpoint.hpp"
#include "engines/vllm/geometry.hpp"
#include "engines/vllm/modules.hpp"
#include "engines/vllm/quantization.hpp"

namespace loadproof::vllm {

// A matrix with its scales, or a vector, which has one column.
struct Weight {
    Home home{};
    std::uint64_t layer = 0;
    const Module* module = nullptr;
    bool is_a_bias = false;
    bool is_quantized = false;
    std::uint64_t rows = 0;
    std::uint64_t columns = 0;
    std::uint64_t copies = 1;  // One for each expert, or for each block of the tower.
};

struct ServedModel {
    Geometry geometry;
    Quantization quantization;
    std::vector<Weight> weights;

    // A head that is stored though the config ties it. vLLM loads it, and drops it only if it equals the embedding.
    Bytes stored_head;
};

// Refuses a checkpoint that has a tensor with no rule, or that disagrees with its config.
[[nodiscard]] Result<ServedModel> served_model_of(const Checkpoint& checkpoint);

// For any model. It leaves out what may not be loaded or may stay on the host, and takes floats at 16 bits.
[[nodiscard]] Bytes least_weights_in(const Checkpoint& checkpoint);

}  // namespace loadproof::vllm
