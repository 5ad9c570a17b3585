#include "engines/vllm/planner.hpp"

#include "core/text.hpp"
#include "engines/vllm/admission.hpp"
#include "plan/search.hpp"

namespace loadproof::vllm {
namespace {

// If none fits, the launch that comes closest: one that is undecided, or else that on the most GPUs.
Result<ServePlan> on_fewest_gpus(const ServedModel& model, const Site& site, Launch launch) {
    Result<ServePlan> best = admitted(model, site, launch);
    const auto serves = [](const Result<ServePlan>& plan) {
        return is_admitted(plan) && (!plan->setup.launch.wants_longest || plan->length == plan->setup.length);
    };
    for (++launch.tensor_parallel; !serves(best) && launch.gpus() <= most_gpus; ++launch.tensor_parallel) {
        Result<ServePlan> wider = admitted(model, site, launch);
        if (!wider) continue;
        const bool is_better = !best || wider->verdict < best->verdict || best->verdict == Verdict::does_not_fit;
        if (is_better || serves(wider)) best = std::move(wider);
    }
    return best;
}

void add_more_gpus(std::vector<Remedy>& remedies, const ServedModel& model, Site site, Launch launch) {
    site.gpus.resize(1);
    site.is_imagined = true;
    const std::uint64_t stages = launch.pipeline_parallel;
    for (; launch.gpus() <= most_gpus; ++launch.pipeline_parallel) {
        const Result<ServePlan> wider = on_fewest_gpus(model, site, launch);
        if (!is_admitted(wider)) continue;
        std::string flags = fmt::format("--tensor-parallel-size {}", wider->setup.launch.tensor_parallel);
        if (launch.pipeline_parallel > stages)
            flags += fmt::format(" --pipeline-parallel-size {}", launch.pipeline_parallel);
        if (wider->setup.launch.gpus() > launch.gpus() || launch.pipeline_parallel > stages)
            remedies.push_back({"more_gpus", flags});
        return;
    }
}

// Each change that would fit by itself.
std::vector<Remedy> remedies_for(const ServePlan& denied, const ServedModel& model, const Site& site) {
    std::vector<Remedy> remedies;
    const auto offer = [&](std::string_view change, std::string flags, const auto& edit) {
        Launch changed = denied.setup.launch;
        edit(changed);
        if (is_admitted(admitted(model, site, changed))) remedies.push_back({std::string(change), std::move(flags)});
    };
    add_more_gpus(remedies, model, site, denied.setup.launch);
    offer("quantised_cache", "--kv-cache-dtype fp8", [](Launch& it) { it.cache_type = "fp8"; });
    if (denied.longest > 0)
        offer("shorter_context", fmt::format("--max-model-len {}", denied.longest),
              [&](Launch& it) { it.length = denied.longest; });
    offer("eager", "--enforce-eager", [](Launch& it) { it.is_eager = true; });
    offer("lower_utilization", "--gpu-memory-utilization 0.85", [](Launch& it) { it.utilization = 0.85; });
    if (denied.setup.launch.cache_budget) {
        offer("other_cache_size", fmt::format("--kv-cache-memory-bytes {}", denied.safe_budget.count()),
              [&](Launch& it) { it.cache_budget = denied.safe_budget; });
    }
    return remedies;
}

// vLLM fetches only the root of a repository by itself. Anything else that is remote has to be downloaded first.
void add_command(ServePlan& plan, const Estimate& estimate, const Site& site) {
    Launch launch = plan.setup.launch;
    launch.length = plan.length;
    launch.batched_tokens = plan.setup.batched_tokens;

    const std::string& remote = site.remote_folder;
    if (remote.empty()) {
        const std::string& folder = site.model_folder;
        plan.command = command_for(launch, folder.empty() || folder.starts_with('-') ? "./" + folder : folder);
    } else if (remote.starts_with("hf:") && std::ranges::count(remote, '/') == 1) {
        plan.command = command_for(launch, remote.substr(3));
        plan.command.insert(plan.command.end(), {"--revision", estimate.revision});
    } else {
        plan.command = command_for(launch, "./model");
        plan.advice.push_back(fmt::format("vLLM cannot fetch {} by itself; download it to ./model first", remote));
    }
}

}  // namespace

Result<ServedModel> served_model_of(const Estimate& estimate) {
    if (!estimate.model) return refuse(Code::unsupported, "", "vLLM loads a checkpoint, and this is a layer table");
    if (!estimate.companions.empty())
        return refuse(Code::unsupported, estimate.companions.front().path,
                      "vLLM's rules are not proven for a second model");
    return served_model_of(estimate.model->checkpoint());
}

Result<Cache> cache_of_a_request(const Geometry& geometry, const Setup& setup) {
    const PagedCache paged = TRY(PagedCache::of(geometry, setup));
    Tally block;
    for (std::size_t stage = 0; stage < setup.stages.size(); ++stage)
        block += paged.block_on(stage) * setup.launch.tensor_parallel;
    Cache cache{.other_engine = vllm_identity.name,
                .summary = fmt::format("for one request of {}, as in vLLM {}", counted(setup.length, "token"),
                                       vllm_identity.version)};
    cache.total_bytes = TRY(exact(block * paged.blocks_for(setup.length), geometry.path, "a request's cache"));
    cache.state_bytes = (block * paged.state_blocks()).bytes().value();
    cache.kv_bytes = cache.total_bytes.minus_or_zero(cache.state_bytes);
    return cache;
}

Result<ServePlan> plan_launch(const Estimate& estimate, const Site& site, const Launch& launch) {
    const ServedModel model = TRY(served_model_of(estimate));
    ServePlan plan =
        TRY(launch.searches_for_gpus ? on_fewest_gpus(model, site, launch) : admitted(model, site, launch));
    Setup as_started = plan.setup;
    as_started.length = plan.length;
    plan.cache = TRY(cache_of_a_request(model.geometry, as_started));
    add_command(plan, estimate, site);
    if (plan.verdict != Verdict::fits) plan.remedies = remedies_for(plan, model, site);
    if (!launch.cache_budget) {
        const std::string size = plan.verdict == Verdict::fits ? fmt::format(" {}", plan.safe_budget.count()) : "";
        plan.advice.push_back(fmt::format(
            "vLLM gives the cache what is left when it starts; --kv-cache-memory-bytes{} makes it exact", size));
    }

    // vLLM casts every float to 16 bits, whatever the config says.
    std::vector<Doubt> accepted = launch.accepted;
    accepted.push_back(Doubt::widened_at_load);
    raise_doubts(plan, estimate.warnings, accepted);
    return plan;
}

}  // namespace loadproof::vllm
