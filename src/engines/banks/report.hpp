#pragma once

#include "engines/banks/planner.hpp"
#include "report/colour.hpp"
#include "report/json_writer.hpp"

namespace loadproof {

// The model, its placement and its pools. Neither has the verdict, which `verify` replaces with its own.
[[nodiscard]] std::string plan_text(const Estimate& estimate, const BankPlan& plan, Palette palette = {});
void write_plan(JsonWriter& json, const Estimate& estimate, const BankPlan& plan);

}  // namespace loadproof
