#pragma once

#include "plan/plan.hpp"

// Finding the launch that fits.
namespace loadproof {

// Grows a plan that fits as far as `options.grow` asks, and moves nothing to make room.
[[nodiscard]] Result<Plan> grown(Plan smallest, const Estimate& estimate, const Machine& machine,
                                 const PlanOptions& options);

// For a plan that has grown: the larger launch that would fit with the experts in host banks, if there is one.
[[nodiscard]] std::optional<CacheSettings> grown_with_host_banks(const Plan& plan, const Estimate& estimate,
                                                                 const Machine& machine, const PlanOptions& options);

// For a denied plan: each change that would fit by itself.
[[nodiscard]] std::vector<Remedy> remedies_for(const Plan& denied, const Estimate& estimate, const Machine& machine,
                                               const PlanOptions& options);

}  // namespace loadproof
