#pragma once

#include <functional>

#include "case/serving.hpp"
#include "engines/banks/loader.hpp"
#include "engines/banks/planner.hpp"
#include "estimate/estimate.hpp"
#include "machine/host_probe.hpp"
#include "remote/locate.hpp"

namespace loadproof::subjects {

class Deployer;
struct Deployed;

// As `loadproof estimate` gives it.
[[nodiscard]] Result<Estimate> reference_estimate(Source& source, const EstimateRequest& request);

// An estimator in this process, which a law can look into. By default it is the reference; a planted bug replaces one
// part.
struct Parts {
    std::function<Result<Estimate>(Source&, const EstimateRequest&)> estimate = reference_estimate;
    std::function<Result<BankPlan>(const Estimate&, const Machine&, const BankLaunch&)> plan = plan_launch;
    std::function<Result<Loaded>(const Estimate&, const Placement&, ExpertReader&, Allocator&, const PhaseObserver&)>
        load = load_model;
    std::function<Result<Location>(std::string_view, const std::shared_ptr<Transport>&, const HubSettings&)> locate =
        locate_remote;
    std::function<Host(const ReadSystemFile&)> read_host = probe_host;
    // Empty for the reference.
    std::function<Result<Deployed>(Deployer&, const cases::Deployment&, void (*surroundings)(Machine&))> deploy;
};

}  // namespace loadproof::subjects
