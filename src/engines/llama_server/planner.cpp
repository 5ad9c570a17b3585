#include "engines/llama_server/planner.hpp"

#include <fmt/ranges.h>

#include "engines/llama_server/command.hpp"
#include "engines/llama_server/search.hpp"
#include "plan/advice.hpp"
#include "plan/search.hpp"

namespace loadproof::llama_server {
namespace {

// As it is allocated, which on several GPUs can be more than on one.
Result<Cache> cache_in(const Plan& plan, const CacheShape& shape, const CacheSettings& settings) {
    Cache cache = TRY(size_cache({&shape, 1}, settings));
    Tally total;
    Tally state;
    for (const Charge& allocation : plan.allocations) {
        if (allocation.purpose != Purpose::cache) continue;
        total += allocation.bytes;
        if (allocation.name.ends_with("state")) state += allocation.bytes;
    }
    cache.total_bytes = TRY(exact(total, shape.path, "the cache"));
    cache.state_bytes = state.bytes().value();
    cache.kv_bytes = cache.total_bytes.minus_or_zero(cache.state_bytes);
    return cache;
}

struct Planner {
    const ServedModels& served;
    const std::vector<ReservedCard>& gpus;
    Machine machine;
    Reserves reserves;

    [[nodiscard]] Result<ServerPlan> placed(const Launch& launch) const {
        const llama_cuda::Settings settings = TRY(settings_of(launch, served.model.cache_shape, served.drafts()));
        std::vector<Card> cards;
        std::ranges::transform(gpus, std::back_inserter(cards), &ReservedCard::card);
        const llama_cuda::Costs costs = TRY(served.costs(settings, cards));
        const Placement placement = placement_for(launch, costs, gpus);
        ServerPlan plan{TRY(admit(TRY(costs.footprint_of(placement)), machine, reserves)), settings, placement};
        plan.reserve = std::ranges::max(gpus, {}, &ReservedCard::reserve).reserve;
        return plan;
    }

    // The context is each sequence's where the launch gives it so.
    [[nodiscard]] std::optional<ServerPlan> with_longest_context(Launch launch, std::uint64_t most) const {
        return last_that_fits(most / context_step, [&](std::uint64_t steps) {
            (launch.sequence_context ? *launch.sequence_context : launch.context) = steps * context_step;
            return placed(launch);
        });
    }

    [[nodiscard]] std::optional<ServerPlan> with_most_sequences(Launch launch) const {
        return last_that_fits(most_sequences, [&](std::uint64_t sequences) {
            launch.parallel = sequences;
            return placed(launch);
        });
    }

    // A launch grows only into what the placement of the smallest leaves free.
    [[nodiscard]] Result<ServerPlan> placed_and_grown(Launch launch) const {
        if (launch.wants_largest_context) launch.context = std::max(context_step, launch.ubatch_size);
        ServerPlan smallest = TRY(placed(launch));
        launch.gpu_layers = Count{.stated = smallest.placement.gpu_layers()};
        launch.cpu_expert_layers = Count{.stated = smallest.placement.cpu_expert_layers};
        if (launch.wants_most_sequences) return with_most_sequences(launch).value_or(std::move(smallest));
        if (!launch.wants_largest_context) return smallest;
        const CacheSettings& cache = smallest.settings.cache;
        const std::uint64_t trained = TRY(trained_context_of(served.model.cache_shape));
        return with_longest_context(launch, trained * (cache.kv_unified ? 1 : cache.parallel))
            .value_or(std::move(smallest));
    }
};

// Each change that would fit by itself.
std::vector<Remedy> remedies_for(const ServerPlan& denied, Launch launch, const Planner& planner) {
    std::vector<Remedy> remedies;
    if (!launch.sequence_context) launch.context = denied.settings.cache.context;
    const auto offer = [&](std::string_view change, std::string flags, const auto& edit) {
        Launch changed = launch;
        edit(changed);
        if (is_admitted(planner.placed(changed))) remedies.push_back({std::string(change), std::move(flags)});
    };
    if (const auto shorter =
            planner.with_longest_context(launch, launch.sequence_context.value_or(launch.context) - 1)) {
        const CacheSettings& cache = shorter->settings.cache;
        remedies.push_back({"shorter_context", launch.sequence_context ? fmt::format("--sequence-context {}",
                                                                                     cache.context / cache.parallel)
                                                                       : fmt::format("--context {}", cache.context)});
    }
    if (ggml_type(launch.key_type)->block_elements == 1 && ggml_type(launch.value_type)->block_elements == 1)
        offer("quantised_cache", "--cache-type-k q8_0 --cache-type-v q8_0",
              [](Launch& it) { it.key_type = it.value_type = "q8_0"; });
    offer("flash_attention", "--flash-attn on", [](Launch& it) { it.flash_attention = true; });
    if (launch.ubatch_size > 512)
        offer("smaller_ubatch", "--ubatch-size 512", [](Launch& it) { it.ubatch_size = 512; });

    launch.gpu_layers = launch.cpu_expert_layers = std::nullopt;
    launch.tensor_split.clear();
    launch.fit = true;
    if (const Result<ServerPlan> fitted = planner.placed(launch); is_admitted(fitted)) {
        const Placement& found = fitted->placement;
        std::string flags = fmt::format("--gpu-layers {} --n-cpu-moe {}", found.gpu_layers(), found.cpu_expert_layers);
        if (found.layers_by_gpu.size() > 1 && found.gpu_layers() > 0)
            flags += fmt::format(" --tensor-split {}", fmt::join(found.layers_by_gpu, ","));
        remedies.push_back({"other_placement", std::move(flags)});
    }
    return remedies;
}

}  // namespace

Result<ServerPlan> plan_launch(const Estimate& estimate, const Site& site, const Launch& launch) {
    const ServedModels served = TRY(ServedModels::of(estimate, launch));
    const Planner planner{served, site.gpus, site.machine(), {.device = 0_B, .host = launch.host_reserve}};
    ServerPlan plan = TRY(planner.placed_and_grown(launch));
    plan.cache = TRY(cache_in(plan, served.model.cache_shape, plan.settings.cache));
    plan.why_unproven = served.why_unproven(plan.settings, site.gpus.size());
    plan.command = command_for(plan, served, launch, site.model_folder, estimate.files.front().path);

    Advice advice{
        "the server may also keep up to 8 GiB of prompts on the host (--cache-ram), and checkpoints of each "
        "sequence's sliding or recurrent state (--ctx-checkpoints); neither is counted"};
    if (!plan.why_unproven.empty()) {
        advice.push_back(plan.why_unproven + "; `loadproof rehearse` runs the command below, and says if it fits");
        plan.verdict = Verdict::undecided;
    }
    if (plan.verdict == Verdict::does_not_fit) plan.remedies = remedies_for(plan, launch, planner);
    plan.advice = advice_on(plan, planner.machine, planner.reserves, advice);
    raise_doubts(plan, estimate.warnings, launch.accepted);
    return plan;
}

}  // namespace loadproof::llama_server
