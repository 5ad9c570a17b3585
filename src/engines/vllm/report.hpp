#pragma once

#include "engines/vllm/planner.hpp"

namespace loadproof::vllm {

[[nodiscard]] std::string plan_text(const Estimate& estimate, const ServePlan& plan, Palette palette);
void write_plan(JsonWriter& json, const Estimate& estimate, const ServePlan& plan);

}  // namespace loadproof::vllm
