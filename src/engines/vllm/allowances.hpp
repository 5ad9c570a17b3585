// What vLLM measures as it starts, and so a rule can only bound. docs/vllm.md has the sources of each figure.
#pragma once

#include "engines/vllm/setup.hpp"
#include "engines/vllm/stored_weights.hpp"

namespace loadproof::vllm {

struct Allowance {
    std::string_view name;
    Bytes low;
    Bytes high;
    std::string_view source;
};

// Of one GPU.
struct Allowances {
    std::vector<Allowance> measured;  // These come out of vLLM's share of the GPU.
    Allowance context;                // This is there before vLLM measures anything.
    Allowance late;                   // This comes once it has, and so on top of its share.
};

using End = Bytes Allowance::*;

// For a rank of that stage, which holds those weights.
[[nodiscard]] Result<Allowances> allowances_for(const ServedModel& model, const Setup& setup, const Stage& stage,
                                                Bytes weights, const ReservedCard& gpu);
[[nodiscard]] Bytes measured_at(End end, const Allowances& allowances);

// Of the host, for all the ranks and the server.
struct HostNeeds {
    Bytes token_tables;  // These are pinned.
    Allowance processes;

    [[nodiscard]] Bytes at(End end) const { return (token_tables + processes.*end).bytes().value_or(token_tables); }
};

[[nodiscard]] Result<HostNeeds> host_needs_of(const Geometry& geometry, const Setup& setup, std::uint64_t length);

}  // namespace loadproof::vllm
