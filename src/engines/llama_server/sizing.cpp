#include "engines/llama_server/sizing.hpp"

#include <ranges>

#include "engines/llama_server/search.hpp"
#include "plan/search.hpp"

namespace loadproof::llama_server {
namespace {

// The server's own --fit shortens a context no further than this.
constexpr std::uint64_t shortest_useful_context = 4096;

Keeping keeping_of(const Launch& launch, Keeping otherwise) {
    return {launch.cache_ram.value_or(otherwise.cache_ram), launch.checkpoints.value_or(otherwise.checkpoints)};
}

// The largest from 0 to `most` that `holds`, which is so of every smaller one. It is 0 if none does.
template <class Holds>
std::uint64_t largest_that(std::uint64_t most, const Holds& holds) {
    const auto numbers = std::views::iota(std::uint32_t{1}, static_cast<std::uint32_t>(most) + 1);
    return static_cast<std::uint64_t>(std::ranges::partition_point(numbers, holds) - numbers.begin());
}

}  // namespace

Sizer::Sizer(const ServedModels& served, const Site& site, std::optional<Bytes> host_reserve)
    : served_(&served), site_(&site), machine_(site.machine()), reserves_{.device = 0_B, .host = host_reserve} {
    std::ranges::transform(site.gpus, std::back_inserter(cards_), &ReservedCard::card);
    machine_.host.is_wsl = false;  // Where pinning fails, llama.cpp takes pageable memory.
}

Result<ServerPlan> Sizer::charged(const llama_cuda::Settings& settings, const Placement& placement, Footprint footprint,
                                  Keeping keeping) const {
    std::ranges::move(TRY(TRY(served_->saved_state(settings)).footprint_of(keeping)), std::back_inserter(footprint));
    ServerPlan plan{TRY(admit(footprint, machine_, reserves_)), settings, placement, keeping};
    plan.reserve = std::ranges::max(site_->gpus, {}, &ReservedCard::reserve).reserve;
    return plan;
}

Result<ServerPlan> Sizer::placed(const Launch& launch) const {
    const llama_cuda::Settings settings = TRY(settings_of(launch, served_->model.cache_shape, served_->drafts()));
    const llama_cuda::Costs costs = TRY(served_->costs(settings, cards_, keeping_of(launch, Keeping())));
    const Placement placement = placement_for(launch, costs, site_->gpus);
    return charged(settings, placement, TRY(costs.footprint_of(placement)), keeping_of(launch, {0, 0}));
}

std::optional<ServerPlan> Sizer::with_longest_context(Launch launch, std::uint64_t most) const {
    return last_that_fits(most / context_step, [&](std::uint64_t steps) {
        (launch.sequence_context ? *launch.sequence_context : launch.context) = steps * context_step;
        return placed(launch);
    });
}

// Experts give way to the context, and whole layers do not. Where some must leave anyway, a useful context goes first.
Result<ServerPlan> Sizer::with_largest_context(Launch launch) const {
    const std::uint64_t trained = TRY(trained_context_of(served_->model.cache_shape));
    launch.context = std::max(context_step, launch.ubatch_size);
    ServerPlan smallest = TRY(placed(launch));
    const CacheSettings cache = smallest.settings.cache;
    if (smallest.placement.host_layers > 0) {
        launch.context = std::max(launch.context, std::min(shortest_useful_context, trained));
        if (Result<ServerPlan> useful = placed(launch); is_admitted(useful)) smallest = std::move(*useful);
    }
    launch.gpu_layers = Count{.stated = smallest.placement.gpu_layers()};
    return with_longest_context(launch, trained * (cache.kv_unified ? 1 : cache.parallel))
        .value_or(std::move(smallest));
}

// They are added only into what the placement of one leaves free.
Result<ServerPlan> Sizer::with_most_sequences(Launch launch) const {
    ServerPlan smallest = TRY(placed(launch));
    launch.gpu_layers = Count{.stated = smallest.placement.gpu_layers()};
    launch.cpu_expert_layers = Count{.stated = smallest.placement.cpu_expert_layers};
    const auto plan_of = [&](std::uint64_t sequences) {
        launch.parallel = sequences;
        return placed(launch);
    };
    return last_that_fits(most_sequences, plan_of).value_or(std::move(smallest));
}

// The two are lowered in step, and the saved prompts then take what a further checkpoint could not.
Result<ServerPlan> Sizer::keeping_the_most(const ServerPlan& least, const Launch& launch) const {
    Footprint rest;
    for (const Allocation& each : least.allocations) {
        if (each.purpose != Purpose::saved_prompts && each.purpose != Purpose::checkpoints) rest.push_back(each);
    }
    const auto plan_with = [&](Keeping keeping) {
        return charged(least.settings, least.placement, rest, keeping_of(launch, keeping));
    };
    const auto has_room_for = [&](Keeping keeping) {
        const Result<ServerPlan> plan = plan_with(keeping);
        return plan && plan->pool_for(pageable_memory).shortfall() == 0_B;
    };
    const Keeping usual;
    Keeping kept;
    kept.checkpoints = largest_that(usual.checkpoints, [&](std::uint64_t checkpoints) {
        return has_room_for({usual.cache_ram / usual.checkpoints * checkpoints, checkpoints});
    });
    kept.cache_ram = largest_that(usual.cache_ram,
                                  [&](std::uint64_t cache_ram) { return has_room_for({cache_ram, kept.checkpoints}); });
    kept.checkpoints = largest_that(
        usual.checkpoints, [&](std::uint64_t checkpoints) { return has_room_for({kept.cache_ram, checkpoints}); });
    return plan_with(kept);
}

Result<ServerPlan> Sizer::settled(const Launch& launch) const {
    if (launch.wants_largest_context) return keeping_the_most(TRY(with_largest_context(launch)), launch);
    return keeping_the_most(TRY(launch.wants_most_sequences ? with_most_sequences(launch) : placed(launch)), launch);
}

}  // namespace loadproof::llama_server
