#pragma once

#include <functional>

#include "estimate/estimate.hpp"
#include "load/loader.hpp"
#include "plan/plan.hpp"
#include "remote/locate.hpp"

namespace loadproof::laws {

// What the laws are about. By default it is the reference; a planted bug replaces one part.
struct Subject {
    std::function<Result<Estimate>(Source&, const EstimateRequest&)> estimate = estimate_model;
    std::function<Result<Plan>(const Estimate&, const Machine&, const PlanOptions&)> plan = plan_launch;
    std::function<Result<Loaded>(const Estimate&, const Placement&, ExpertReader&, Allocator&, const PhaseObserver&)>
        load = load_model;
    std::function<Result<Location>(std::string_view, const std::shared_ptr<Transport>&, const HubSettings&)> locate =
        locate_remote;
};

}  // namespace loadproof::laws
