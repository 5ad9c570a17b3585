#include "engines/llama_server/planner.hpp"

#include <fmt/ranges.h>

#include "engines/llama_server/proven.hpp"
#include "engines/llama_server/search.hpp"
#include "plan/advice.hpp"
#include "plan/search.hpp"

namespace loadproof::llama_server {
namespace {

// Each GPU's reserve is its own, so it is taken off before admission sees the machine.
Machine machine_of(const std::vector<Gpu>& gpus, const Host& host) {
    Machine machine{.host = host};
    for (const Gpu& gpu : gpus)
        machine.devices.push_back({.free = gpu.card.memory.minus_or_zero(gpu.reserve), .total = gpu.card.memory});
    return machine;
}

struct Planner {
    const LoadedModel& model;
    const std::vector<Gpu>& gpus;
    Machine machine;
    Reserves reserves;

    [[nodiscard]] Result<ServerPlan> placed(const Launch& launch) const {
        const Settings settings = TRY(settings_of(launch, model.cache_shape));
        std::vector<Card> cards;
        std::ranges::transform(gpus, std::back_inserter(cards), &Gpu::card);
        const Costs costs(model, settings, cards);
        const Placement placement = placement_for(launch, model, costs, gpus);
        ServerPlan plan{TRY(admit(TRY(costs.footprint_of(placement)), machine, reserves)), gpus, settings, placement};
        plan.reserve = std::ranges::max(gpus, {}, &Gpu::reserve).reserve;
        plan.cache = TRY(size_cache({&model.cache_shape, 1}, settings.cache));
        return plan;
    }

    [[nodiscard]] std::optional<ServerPlan> with_longest_context(Launch launch, std::uint64_t most) const {
        return last_that_fits(most / context_step, [&](std::uint64_t steps) {
            launch.context = steps * context_step;
            return placed(launch);
        });
    }

    // The context grows only into what the placement of the smallest leaves free.
    [[nodiscard]] Result<ServerPlan> placed_and_grown(Launch launch) const {
        if (!launch.wants_largest_context) return placed(launch);
        launch.context = std::max(context_step, launch.ubatch_size);
        ServerPlan smallest = TRY(placed(launch));
        launch.gpu_layers = Count{.stated = smallest.placement.gpu_layers()};
        launch.cpu_expert_layers = Count{.stated = smallest.placement.cpu_expert_layers};
        const CacheSettings& cache = smallest.settings.cache;
        const std::uint64_t most = TRY(trained_context_of(model.cache_shape)) * (cache.kv_unified ? 1 : cache.parallel);
        return with_longest_context(launch, most).value_or(std::move(smallest));
    }
};

// Each change that would fit by itself.
std::vector<Remedy> remedies_for(const ServerPlan& denied, Launch launch, const Planner& planner) {
    std::vector<Remedy> remedies;
    launch.context = denied.settings.cache.context;
    const auto offer = [&](std::string_view change, std::string flags, const auto& edit) {
        Launch changed = launch;
        edit(changed);
        if (is_admitted(planner.placed(changed))) remedies.push_back({std::string(change), std::move(flags)});
    };
    if (const auto shorter = planner.with_longest_context(launch, launch.context - 1))
        remedies.push_back({"shorter_context", fmt::format("--context {}", shorter->settings.cache.context)});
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

std::vector<std::string> ServerPlan::command(const std::string& model) const {
    std::vector<std::string> words{"llama-server", "-m", model};
    const auto add = [&words](const char* flag, const auto& value) {
        words.insert(words.end(), {flag, fmt::to_string(value)});
    };
    add("-c", settings.cache.context);
    add("-np", settings.cache.parallel);
    words.emplace_back(settings.cache.kv_unified ? "--kv-unified" : "--no-kv-unified");
    add("-ngl", placement.gpu_layers());
    if (placement.cpu_expert_layers > 0) add("--n-cpu-moe", placement.cpu_expert_layers);
    if (gpus.size() > 1 && placement.gpu_layers() > 0) add("-ts", fmt::join(placement.layers_by_gpu, ","));
    add("-fa", settings.flash_attention ? "on" : "off");
    add("-b", settings.batch_size);
    add("-ub", settings.cache.ubatch_size);
    add("-ctk", settings.cache.key_type);
    add("-ctv", settings.cache.value_type);
    if (settings.cache.swa_full) words.emplace_back("--swa-full");
    add("--fit", "off");
    return words;
}

Result<ServerPlan> plan_launch(const Estimate& estimate, const std::vector<Gpu>& gpus, const Host& host,
                               const Launch& launch) {
    if (estimate.format != Format::gguf)
        return refuse_and_advise(Code::unsupported, estimate.files.front().path, "llama.cpp loads only GGUF",
                                 "Convert it first.");
    const LoadedModel model = TRY(load(*estimate.model));
    const Planner planner{model, gpus, machine_of(gpus, host), {.device = 0_B, .host = launch.host_reserve}};
    ServerPlan plan = TRY(planner.placed_and_grown(launch));
    plan.why_unproven = why_unproven(model, plan.settings);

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
