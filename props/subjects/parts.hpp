#pragma once

#include <functional>

#include "engines/banks/loader.hpp"
#include "engines/banks/planner.hpp"
#include "estimate/estimate.hpp"
#include "remote/locate.hpp"

namespace loadproof::subjects {

// An estimator in this process, which a law can look into. By default it is the reference; a planted bug replaces one
// part.
struct Parts {
    std::function<Result<Estimate>(Source&, const EstimateRequest&)> estimate = estimate_model;
    std::function<Result<BankPlan>(const Estimate&, const Machine&, const BankLaunch&)> plan = plan_launch;
    std::function<Result<Loaded>(const Estimate&, const Placement&, ExpertReader&, Allocator&, const PhaseObserver&)>
        load = load_model;
    std::function<Result<Location>(std::string_view, const std::shared_ptr<Transport>&, const HubSettings&)> locate =
        locate_remote;
};

}  // namespace loadproof::subjects
