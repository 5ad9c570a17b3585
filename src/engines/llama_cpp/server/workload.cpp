#include "core/text.hpp"
#include "engines/llama_cpp/engine.hpp"
#include "engines/llama_cpp/server/planner.hpp"
#include "engines/llama_cpp/server/served_models.hpp"

namespace loadproof::llama_cpp {
namespace {

Bytes on_gpus(const Footprint& footprint, Purpose purpose) {
    Tally sum;
    for (const Allocation& each : footprint) {
        if (each.place.memory == Memory::device && each.purpose == purpose) sum += each.bytes;
    }
    return sum.bytes().value();
}

// Each layer's weights and cache are what one more layer on a GPU adds.
Result<Needs> exact_needs_of(const Costs& costs, bool needs_pieces) {
    Needs needs;
    for (std::size_t layers = needs_pieces ? 1 : costs.layers(); layers <= costs.layers(); ++layers) {
        const Footprint footprint =
            TRY(costs.footprint_of({.host_layers = costs.layers() - layers, .layers_by_gpu = {layers}}));
        const Bytes before = (needs.weights + needs.cache).bytes().value();
        needs.weights = on_gpus(footprint, Purpose::weights);
        needs.cache = on_gpus(footprint, Purpose::cache);
        if (needs_pieces) needs.pieces.push_back((needs.weights + needs.cache).bytes().value().minus_or_zero(before));
    }
    return needs;
}

ServerArgs launch_for(const Workload& workload) {
    return {.context = workload.context,
            .parallel = workload.parallel,
            .key_type = workload.key_type,
            .value_type = workload.value_type,
            .ubatch_size = workload.ubatch_size,
            .drafts_with_mtp = workload.drafts_with_mtp,
            .reserves = {.device = 0_B}};
}

Result<Needs> needs_of(const Estimate& estimate, const Workload& workload) {
    const ServerArgs launch = launch_for(workload);
    const Card endless = card_with(1'048'576_GiB);
    const Machine machine{
        .devices = {workload.gpus, {.free = endless.memory, .total = endless.memory, .card = endless}},
        .host = {.free = endless.memory},
        .is_described = true};
    const ServerPlan plan = TRY(plan_launch(estimate, machine, launch));
    if (plan.verdict != Verdict::fits)
        return refuse(Code::unsupported, estimate.files.front().path, "its plan is undecided: {}",
                      listed(plan.open_questions));

    const ServedModels served = TRY(ServedModels::of(estimate, launch));
    Needs needs = TRY(exact_needs_of(TRY(served.costs(plan.settings, {&endless, 1}, plan.limits)), workload.gpus > 1));
    for (std::size_t gpu = 0; gpu < workload.gpus; ++gpu)
        needs.on_busiest_gpu = std::max(needs.on_busiest_gpu, plan.pool_for(on_device(gpu)).need);
    needs.command = plan.rehearsal;
    return needs;
}

Result<std::vector<Bytes>> caches_of(const Estimate& estimate, const Workload& workload) {
    return std::vector{TRY(cache_of(estimate, launch_for(workload))).total_bytes};
}

}  // namespace

WorkloadRules workload_rules() {
    // clang-format off
    return {Format::gguf,
            {{"F16", "f16"}, {"F32", "f32"}, {"BF16", "bf16"}, {"Q8_0", "q8_0"}, {"Q4_0", "q4_0"}, {"Q4_1", "q4_1"},
             {"Q5_0", "q5_0"}, {"Q5_1", "q5_1"}, {"IQ4_NL", "iq4_nl"}},
            caches_of, needs_of};
    // clang-format on
}

}  // namespace loadproof::llama_cpp
