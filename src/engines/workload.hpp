// What an engine tells the harness, which holds other people's estimators to it.
#pragma once

#include "estimate/estimate.hpp"

namespace loadproof {

// A launch with nothing on the host but what it says. The GPUs are alike.
struct Workload {
    std::uint64_t context = 0;  // Over all sequences.
    std::uint64_t parallel = 1;
    std::string key_type;  // As the engine spells them.
    std::string value_type;
    std::uint64_t ubatch_size = 0;
    bool drafts_with_mtp = false;
    std::size_t gpus = 1;
    bool kv_unified = false;
    bool swa_full = false;
    bool flash_attention = true;
    std::optional<std::uint64_t> gpu_layers;  // By default all.
    std::uint64_t cpu_expert_layers = 0;
};

struct Needs {
    // These are exact, and over all GPUs. No placement takes less.
    Bytes weights;
    Bytes cache;
    Bytes least_working;  // No step takes less beside those.

    std::vector<Bytes> pieces;  // Parts of the weights and the cache that cannot be divided among GPUs.
    Bytes on_each_gpu;          // Zero where a GPU may be left unused.

    Bytes on_busiest_gpu;              // With all working memory at its bound, and without CUDA's own reserve.
    std::vector<std::string> command;  // With {} for the model.
};

struct WorkloadRules {
    struct CacheType {
        std::string_view ggml_name;
        std::string_view spelling;  // In the engine's own flags.
    };
    Format format{};                     // What it loads.
    std::vector<CacheType> cache_types;  // F16 is one of them.
    // The cache has several right sizes where it depends on what a workload does not say, such as the kind of GPU.
    Result<std::vector<Bytes>> (*caches_for)(const Estimate&, const Workload&) = nullptr;
    Result<Needs> (*needs_for)(const Estimate&, const Workload&) = nullptr;  // It refuses one with no proven bound.
    std::vector<std::string_view> settings;  // Those that it has, by the names of their placeholders.
};

}  // namespace loadproof
