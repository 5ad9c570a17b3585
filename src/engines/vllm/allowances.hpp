// What vLLM measures as it starts, and so no rule can give. docs/vllm.md has the published logs behind each figure.
#pragma once

#include "engines/vllm/setup.hpp"

namespace loadproof::vllm {

struct Allowance {
    std::string_view name;
    Bytes low;
    Bytes high;
    std::string_view source;
};

// Of each GPU.
struct Allowances {
    std::vector<Allowance> measured;  // These come out of vLLM's share of the GPU.
    Allowance context;                // This is there before vLLM measures anything.
};

using End = Bytes Allowance::*;

[[nodiscard]] Allowances allowances_for(const Setup& setup, Bytes cuda_reserve);
[[nodiscard]] Bytes measured_at(End end, const Allowances& allowances);

}  // namespace loadproof::vllm
