#pragma once

#include "engines/llama_cpp/server/planner.hpp"
#include "report/colour.hpp"
#include "report/json_writer.hpp"

namespace loadproof::llama_cpp {

// A bar for each GPU, the verdict, and last the command.
[[nodiscard]] std::string plan_text(const Estimate& estimate, const ServerPlan& plan, Palette palette);
void write_plan(JsonWriter& json, const Estimate& estimate, const ServerPlan& plan);

}  // namespace loadproof::llama_cpp
