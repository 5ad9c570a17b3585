// A launch as vLLM completes it for a model and a kind of GPU.
#pragma once

#include "engines/vllm/geometry.hpp"
#include "engines/vllm/launch.hpp"
#include "machine/cards.hpp"

namespace loadproof::vllm {

// The generations that choose different kernels: 8.0 to 8.7, 8.9, 9.x, 10.x and 12.x.
enum class Generation : std::uint8_t { ampere, ada, hopper, blackwell, rtx_blackwell };

struct Stage {
    std::uint64_t first = 0;
    std::uint64_t end = 0;

    [[nodiscard]] bool has(std::uint64_t layer) const { return layer >= first && layer < end; }

    [[nodiscard]] std::uint64_t count(Mixer mixer, const Geometry& geometry) const {
        return static_cast<std::uint64_t>(
            std::ranges::count(std::span(geometry.layers).subspan(first, end - first), mixer));
    }

    [[nodiscard]] std::uint64_t attending_layers(const Geometry& geometry) const {
        return end - first - count(Mixer::recurrent, geometry);
    }
};

struct Setup {
    EngineArgs launch;
    Generation generation{};
    std::uint64_t multiprocessors = 0;
    std::optional<Backend> backend;  // Null for a latent cache, which has backends of its own.
    std::uint64_t length = 0;        // Where the longest is wanted, the search starts here.
    std::uint64_t batched_tokens = 0;
    std::uint64_t sequences = 0;
    std::uint64_t heads = 0;  // Of one rank.
    std::uint64_t kv_heads = 0;
    std::vector<Stage> stages;
};

// Refuses a launch that vLLM would reject, with its reason.
[[nodiscard]] Result<Setup> setup_for(const Geometry& geometry, const EngineArgs& launch, const Card& card);

[[nodiscard]] Refused rejected(const Geometry& geometry, std::string_view reason);

}  // namespace loadproof::vllm
