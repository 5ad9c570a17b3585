// Restates determine_available_memory in vllm/v1/worker/gpu_worker.py.
#include "engines/vllm/allowances.hpp"

#include <bit>

#include "engines/vllm/profile_run.hpp"

namespace loadproof::vllm {
namespace {

// Kernels took 0.24 to 0.27 GiB on an H100, and 0.46 where one enlarged the stack of each multiprocessor's threads.
// With NCCL's buffers that came to 2.21. Torch's blocks also round the weights and the sampler's state up.
Result<Allowance> other_memory_of(const Geometry& geometry, const Setup& setup, const Stage& stage, Bytes weights) {
    const Bytes state = TRY(exact(sampler_state_of(geometry, setup, stage), geometry.path, "the sampler's state"));
    const Tally high = 384_MiB + (1536_KiB * setup.multiprocessors) + (setup.launch.gpus() > 1 ? 2200_MiB : 0_B) +
                       state + state.divided_up(8) + weights.divided_up(100);
    return Allowance{"other", TRY(exact(state + 64_MiB, geometry.path, "the sampler's state")),
                     TRY(exact(high, geometry.path, "the sampler's state")),
                     "the sampler's state, and llm-d-planner's 28 models on H100s"};
}

// NCCL took 0.51 GiB on two RTX 3090s, up to 2.5 on H200s, and 3.3 on RTX PRO 6000s with expert parallelism.
Allowance context_on(const ReservedCard& gpu, const EngineArgs& launch) {
    const Bytes bare = least_context_on(gpu.card);
    const Bytes of_others = gpu.in_use_at_start ? gpu.in_use_at_start->minus_or_zero(bare)
                                                : gpu.reserve.minus_or_zero(cuda_reserve(gpu.card));
    const Bytes with_nccl = std::min(gpu.card.memory.divided_down(16), launch.expert_parallel ? 3400_MiB : 2560_MiB);
    const auto beside_others = [&](Bytes own) { return (of_others + own).bytes().value_or(gpu.card.memory); };
    return {"context_and_nccl", std::min(gpu.reserve, beside_others(bare)),
            std::max(gpu.reserve, launch.gpus() > 1 ? beside_others(with_nccl) : 0_B),
            "--reserve, and logs of cards from the RTX 3090 to the B300"};
}

// FlashInferMetadataBuilder._get_workspace_buffer, and two tables of each request's blocks for each kind of layer.
Result<Allowance> taken_late(const Geometry& geometry, const Setup& setup, const Stage& stage) {
    const std::uint64_t kinds = geometry.window > 0 ? geometry.layers.size() : 1;
    const Tally tables = Tally(setup.sequences) * (setup.length / 16 + 1) * 8 * std::min<std::uint64_t>(kinds, 8);
    const Bytes by_the_step =
        TRY(exact(Tally(setup.batched_tokens) * setup.heads * geometry.head_size * 16, geometry.path, "a workspace"));
    const Bytes workspace = setup.backend == Backend::flashinfer ? std::max(394_MiB, by_the_step) : 0_B;
    const Tally all = tables + workspace + unmeasured_graphs_of(geometry, setup, stage);
    return Allowance{"after_profiling", 0_B, TRY(exact(all, geometry.path, "the block tables")),
                     "the sizes of vLLM's block tables, its graphs that decode, and FlashInfer's workspace"};
}

}  // namespace

Result<Allowances> allowances_for(const ServedModel& model, const Setup& setup, const Stage& stage, Bytes weights,
                                  const ReservedCard& gpu) {
    const EngineArgs& launch = setup.launch;
    Allowances all{.measured = {TRY(activations_of(model, setup, stage)), TRY(graphs_of(model, setup, stage)),
                                TRY(other_memory_of(model.geometry, setup, stage, weights))},
                   .context = context_on(gpu, launch),
                   .late = TRY(taken_late(model.geometry, setup, stage))};
    if (model.stored_head > 0_B)
        all.measured.push_back({"stored_head", 0_B, model.stored_head.divided_up(launch.tensor_parallel),
                                "the checkpoint's lm_head, which stays unless it equals the embedding"});
    return all;
}

Bytes measured_at(End end, const Allowances& allowances) {
    Tally sum;
    for (const Allowance& each : allowances.measured) sum += each.*end;
    return sum.bytes().value_or(Bytes::of(Bytes::limit - 1).value());
}

// RequestState has a row for each request, and RopeState one for each axis of M-RoPE. torch pins in powers of two.
Result<HostNeeds> host_needs_of(const Geometry& geometry, const Setup& setup, std::uint64_t length) {
    const auto table_of = [&](std::uint64_t rows) -> Result<Tally> {
        const Bytes bytes = TRY(exact(Tally(setup.sequences) * rows * length * 4, geometry.path, "a table of tokens"));
        return Tally(std::bit_ceil(bytes.count()));
    };
    const Tally of_a_rank = TRY(table_of(1)) + (geometry.position_axes > 1 ? TRY(table_of(3)) : Tally());
    const std::uint64_t ranks = setup.launch.gpus();

    // There is a server, and an engine for each copy. One GPU's engine is its worker too.
    const std::uint64_t processes = 1 + ranks + (ranks > 1 ? setup.launch.data_parallel : 0);
    return HostNeeds{TRY(exact(of_a_rank * ranks, geometry.path, "the tables of tokens")),
                     {"processes", (512_MiB * processes).bytes().value(), (2_GiB * processes).bytes().value(),
                      "what a process holds once it has imported vLLM"}};
}

}  // namespace loadproof::vllm
