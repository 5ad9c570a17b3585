// Restates get_layer_buft_list in src/llama-model.cpp.
#include "engines/llama_cpp/cuda/placement.hpp"

#include <algorithm>
#include <numeric>

namespace loadproof::llama_cpp {

LayerRange Placement::on_gpu(std::size_t gpu) const {
    const auto before = std::span(layers_by_gpu).first(gpu);
    const std::size_t first = std::reduce(before.begin(), before.end(), host_layers);
    return {first, first + layers_by_gpu.at(gpu)};
}

// In single precision, as llama.cpp has it: a layer on a boundary goes by the rounding.
std::vector<std::size_t> layers_for_shares(std::span<const float> shares, std::size_t layers) {
    std::vector<float> boundaries(shares.size());
    std::partial_sum(shares.begin(), shares.end(), boundaries.begin());
    const float total = boundaries.back();
    for (std::size_t gpu = 0; gpu < shares.size(); ++gpu) {
        const float evenly = static_cast<float>(gpu + 1) / static_cast<float>(shares.size());
        boundaries[gpu] = total > 0 ? boundaries[gpu] / total : evenly;
    }
    std::vector<std::size_t> counts(shares.size());
    for (std::size_t layer = 0; layer < layers; ++layer) {
        const float position = static_cast<float>(layer) / static_cast<float>(layers);
        ++counts.at(static_cast<std::size_t>(std::ranges::upper_bound(boundaries, position) - boundaries.begin()));
    }
    return counts;
}

}  // namespace loadproof::llama_cpp
