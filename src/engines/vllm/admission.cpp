#include "engines/vllm/admission.hpp"

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "engines/vllm/rank_weights.hpp"

namespace loadproof::vllm {
namespace {

using Gpus = std::vector<ReservedCard>;

Result<Gpus> gpus_for(const Geometry& geometry, const Site& site, const Launch& launch) {
    Gpus gpus = site.gpus;
    if (launch.gpus() > most_gpus) return unproven(geometry, counted(launch.gpus(), "GPU"));
    if (gpus.size() < launch.gpus() && (gpus.size() > 1 || !site.is_imagined))
        return rejected(geometry, fmt::format("it needs {}, and has {}", counted(launch.gpus(), "GPU"), gpus.size()));
    gpus.resize(launch.gpus(), site.gpus.front());
    const auto is_unlike = [&gpus](const ReservedCard& gpu) {
        return gpu.card.capability != gpus.front().card.capability;
    };
    if (std::ranges::any_of(gpus, is_unlike)) return unproven(geometry, "GPUs of different compute capabilities");
    return gpus;
}

// Ranks are numbered by copy, then by stage, and then within a stage.
std::size_t stage_of(std::size_t gpu, const Launch& launch) {
    return gpu / launch.tensor_parallel % launch.pipeline_parallel;
}

Bytes share_of(const ReservedCard& gpu, const Launch& launch) {
    return Bytes::of(static_cast<std::uint64_t>(static_cast<double>(gpu.card.memory.count()) * launch.utilization))
        .value();
}

// The launch, if the allowances come out at one of their ends.
class Outlook {
public:
    Outlook(const ServePlan& plan, const PagedCache& cache, const Gpus& gpus, const Host& host, End end)
        : plan_(&plan),
          cache_(&cache),
          machine_{.host = host},
          budgets_(plan.stage_weights.size(), Bytes::of(Bytes::limit - 1).value()) {
        const Launch& launch = plan.setup.launch;
        for (const ReservedCard& gpu : gpus) {
            Bytes room = std::min(gpu.room(), gpu.card.memory.minus_or_zero(plan.allowances.context.*end));
            if (!launch.cache_budget) room = std::min(room, share_of(gpu, launch));
            room = room.minus_or_zero(measured_at(end, plan.allowances));

            // The weights and the cache are each charged in whole granules.
            const std::size_t stage = stage_of(machine_.devices.size(), launch);
            const Bytes granule = machine_.devices.emplace_back(Device{.free = room, .total = gpu.card.memory}).granule;
            const Bytes weights = round_up(plan.stage_weights[stage], granule).bytes().value_or(room);
            const std::uint64_t granules = room.minus_or_zero(weights).count() / granule.count();
            budgets_[stage] = std::min(budgets_[stage], (granule * granules).bytes().value());
        }
    }

    [[nodiscard]] Bytes smallest_budget() const { return std::ranges::min(budgets_); }

    [[nodiscard]] std::uint64_t blocks() const {
        const std::optional<Bytes> stated = plan_->setup.launch.cache_budget;
        return cache_->blocks_in(stated ? std::vector(budgets_.size(), *stated) : budgets_);
    }

    [[nodiscard]] std::uint64_t length() const {
        if (!plan_->setup.launch.wants_longest) return plan_->setup.length;
        return std::max<std::uint64_t>(cache_->longest_in(blocks(), plan_->setup.length), 1);
    }

    [[nodiscard]] bool starts() const { return cache_->starts(length(), blocks()); }

    // A cache that vLLM sizes by itself is charged at no less than it needs to start, so that the shortfall shows.
    [[nodiscard]] Result<Plan> charged() const {
        const Launch& launch = plan_->setup.launch;
        const std::uint64_t held =
            launch.cache_budget ? blocks() : std::max(blocks(), cache_->blocks_for(length()) + 1);
        Footprint footprint;
        for (std::size_t gpu = 0; gpu < machine_.devices.size(); ++gpu) {
            const std::size_t stage = stage_of(gpu, launch);
            const Bytes pool = TRY(exact(cache_->block_on(stage) * held, "", "the cache"));
            footprint.push_back({"weights", on_device(gpu), Purpose::weights, plan_->stage_weights[stage]});
            footprint.push_back({"kv_cache", on_device(gpu), Purpose::cache, pool});
        }
        Plan plan = TRY(admit(footprint, machine_, {.device = 0_B}));
        if (!starts()) plan.verdict = Verdict::does_not_fit;
        return plan;
    }

private:
    const ServePlan* plan_;
    const PagedCache* cache_;
    Machine machine_;
    std::vector<Bytes> budgets_;
};

void decide(ServePlan& plan, const Plan& at_the_low_end, const Gpus& gpus) {
    const Launch& launch = plan.setup.launch;
    const auto lacks_its_share = [&launch](const ReservedCard& gpu) { return share_of(gpu, launch) > gpu.room(); };
    if (std::ranges::any_of(gpus, lacks_its_share)) {
        plan.verdict = Verdict::does_not_fit;
        plan.reason = fmt::format("vLLM does not start unless {} of each GPU is free", launch.utilization);
    } else if (plan.verdict == Verdict::fits) {
        return;
    } else if (at_the_low_end.verdict == Verdict::fits) {
        plan.verdict = Verdict::undecided;
        plan.reason = "it fits only if what vLLM measures at its start is well under the high end of the allowances";
    } else if (launch.cache_budget && plan.longest < plan.length) {
        plan.reason = fmt::format("a cache of {} does not hold one request of {}",
                                  in_binary_units(*launch.cache_budget), counted(plan.length, "token"));
    } else {
        const Pool& worst = *std::ranges::max_element(at_the_low_end.pools, {}, &Pool::shortfall);
        plan.reason = fmt::format("{} memory is short by {} even at the low end of the allowances", worst.name(),
                                  in_binary_units(worst.shortfall()));
    }
}

}  // namespace

Result<ServePlan> admitted(const ServedModel& model, const Site& site, const Launch& launch) {
    const Geometry& geometry = model.geometry;
    ServePlan plan;
    plan.setup = TRY(setup_for(geometry, launch, site.gpus.front().card));
    const Gpus gpus = TRY(gpus_for(geometry, site, launch));
    plan.stage_weights = TRY(stage_weights_of(model, plan.setup));
    plan.allowances = allowances_for(plan.setup, std::ranges::min(gpus, {}, &ReservedCard::reserve).reserve);
    const PagedCache cache = TRY(PagedCache::of(geometry, plan.setup));

    const Outlook high(plan, cache, gpus, site.host, &Allowance::high);
    const Outlook low(plan, cache, gpus, site.host, &Allowance::low);
    static_cast<Plan&>(plan) = TRY(high.charged());
    plan.reserve = gpus.front().card.memory.minus_or_zero(plan.pools.front().room.bytes.value_or(0_B));
    plan.length = high.length();
    plan.block_size = cache.block_size();
    plan.blocks = high.blocks();
    plan.tokens = cache.tokens_in(plan.blocks, plan.length);
    plan.tokens_at_most = std::max(plan.tokens, cache.tokens_in(low.blocks(), low.length()));
    plan.longest = cache.longest_in(plan.blocks, geometry.longest);
    plan.concurrency = static_cast<double>(plan.blocks) / static_cast<double>(cache.blocks_for(plan.length));
    plan.safe_budget = high.smallest_budget();
    for (std::size_t stage = 0; stage < plan.stage_weights.size(); ++stage)
        plan.request_bytes.push_back(
            TRY(exact(cache.block_on(stage) * cache.blocks_for(plan.length), "", "a request's cache")));
    decide(plan, TRY(low.charged()), gpus);
    return plan;
}

}  // namespace loadproof::vllm
