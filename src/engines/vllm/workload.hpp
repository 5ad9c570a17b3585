// The harness's questions, as launches of vLLM. The GPUs share each layer, and each sequence is one request.
#pragma once

#include "engines/interface/needs.hpp"

namespace loadproof::vllm {

[[nodiscard]] Result<std::vector<Bytes>> caches_of(const Estimate& estimate, const Workload& workload);
[[nodiscard]] Result<Needs> needs_of(const Estimate& estimate, const Workload& workload);

}  // namespace loadproof::vllm
