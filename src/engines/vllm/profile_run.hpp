// What vLLM finds when it tries its largest step, from the model's shape. A rehearsed vLLM is the judge of both ends.
#pragma once

#include "engines/vllm/allowances.hpp"

namespace loadproof::vllm {

// Each is for one rank of that stage.
[[nodiscard]] Result<Allowance> activations_of(const ServedModel& model, const Setup& setup, const Stage& stage);
[[nodiscard]] Result<Allowance> graphs_of(const ServedModel& model, const Setup& setup, const Stage& stage);

// vLLM measures only two of the graphs that decode. This is what the rest take when they are captured.
[[nodiscard]] Tally unmeasured_graphs_of(const Geometry& geometry, const Setup& setup, const Stage& stage);

// PenaltiesState counts each request's tokens, on the last stage.
[[nodiscard]] Tally sampler_state_of(const Geometry& geometry, const Setup& setup, const Stage& stage);

}  // namespace loadproof::vllm
