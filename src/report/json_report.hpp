#pragma once

#include "estimate/estimate.hpp"
#include "plan/plan.hpp"
#include "report/json_writer.hpp"

// Each writes fields into the object that is open. Their names are a promise: add, but never rename.
namespace loadproof {

void write_refusal(JsonWriter& json, const Refusal& refusal);
void write_engine(JsonWriter& json, const Estimate& estimate);
void write_estimate(JsonWriter& json, const Estimate& estimate);

void write_layers(JsonWriter& json, const Estimate& estimate);
void write_pools(JsonWriter& json, const Plan& plan);

// What the plans of all engines have, from the pools to the advice.
void write_admission(JsonWriter& json, const Plan& plan);
void write_allocations(JsonWriter& json, const Plan& plan);

}  // namespace loadproof
