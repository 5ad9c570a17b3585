// A GGUF as llama.cpp loads it: which tensors go with which layer, and the few keys that size a step.
#pragma once

#include "engines/llama_cpp/cache_shape.hpp"
#include "model/model.hpp"

namespace loadproof::llama_server {

struct LoadedLayer {
    std::vector<StoredTensor> tensors;  // Empty for an MTP block, which is not loaded.
    LayerCache cache;
    std::uint64_t heads = 0;
};

// It points into the model.
struct LoadedModel {
    std::string architecture;
    CacheShape cache_shape;
    std::vector<LoadedLayer> layers;      // The last is the output.
    std::vector<const Tensor*> input;     // These stay on the host.
    std::vector<const Tensor*> rope;      // Each GPU with a layer has a copy.
    const Tensor* tied_output = nullptr;  // The embeddings, where they are the output too.
    std::vector<std::string> not_placed;  // The names of tensors that no rule covers.

    std::uint64_t embedding = 0;
    std::uint64_t vocabulary = 0;
    std::uint64_t experts_used = 0;
    std::uint64_t state_size = 0;  // These two are of Mamba-2's scan.
    std::uint64_t state_heads = 0;
};

[[nodiscard]] Result<LoadedModel> load(const Model& model);

// Those that --n-cpu-moe keeps on the host.
[[nodiscard]] bool is_of_routed_experts(const StoredTensor& tensor);

// In one of CUDA's buffers, where quantised rows are padded for the kernels and each tensor is aligned.
[[nodiscard]] Tally bytes_on_a_gpu(const ElementType& type, std::uint64_t row_length, Tally bytes);
[[nodiscard]] inline Tally bytes_on_a_gpu(const Tensor& tensor) {
    return bytes_on_a_gpu(*tensor.type, tensor.shape.empty() ? 1 : tensor.shape.front(), tensor.bytes);
}

// An overflow is the larger.
[[nodiscard]] inline Tally larger_of(Tally left, Tally right) {
    if (!left.bytes() || !right.bytes()) return left + right;
    return std::max(*left.bytes(), *right.bytes());
}

}  // namespace loadproof::llama_server
