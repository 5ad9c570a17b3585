#pragma once

#include "engines/interface/engine.hpp"
#include "engines/vllm/allowances.hpp"
#include "engines/vllm/paged_cache.hpp"
#include "engines/vllm/stored_weights.hpp"

namespace loadproof::vllm {

inline constexpr EngineIdentity vllm_identity{"vllm", "0.33.0"};

// Its figures are those at the high end of the allowances.
struct ServePlan : Plan {
    Setup setup;
    Allowances allowances;
    std::vector<Bytes> stage_weights;
    std::vector<Bytes> request_bytes;
    std::uint64_t length = 0;
    std::uint64_t block_size = 0;
    std::uint64_t blocks = 0;
    std::uint64_t tokens = 0;
    std::uint64_t tokens_at_most = 0;
    std::uint64_t longest = 0;  // The longest model length that would start.
    double concurrency = 0;
    Bytes safe_budget;  // A value for --kv-cache-memory-bytes.
    Cache cache;
    std::string reason;  // Why it does not fit, or is undecided.
    std::vector<std::string> command;
};

[[nodiscard]] Result<ServePlan> plan_launch(const Estimate& estimate, const Site& site, const Launch& launch);

// The cache of one request on all the GPUs of one copy of the model.
[[nodiscard]] Result<Cache> cache_of_a_request(const Geometry& geometry, const Setup& setup);

[[nodiscard]] Result<ServedModel> served_model_of(const Estimate& estimate);

}  // namespace loadproof::vllm
