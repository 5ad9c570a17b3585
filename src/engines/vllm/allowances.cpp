// Restates determine_available_memory in vllm/v1/worker/gpu_worker.py.
#include "engines/vllm/allowances.hpp"

#include <bit>

namespace loadproof::vllm {
namespace {

constexpr std::string_view both_sources = "llm-d-planner's 28 models on an H100, and a summary of H200 and B300 logs";

Bytes scaled(Bytes bytes, std::uint64_t tokens, std::uint64_t tokens_logged) {
    return (bytes * tokens).bytes().value_or(0_B).divided_up(tokens_logged);
}

// The logs are of ordinary launches. Each of these is one step of the profile run, and can pass them.
Result<Bytes> largest_step_of(const Geometry& geometry, const Setup& setup) {
    const EngineArgs& launch = setup.launch;

    // _dummy_sampler_run has the logits in 16 bits and as floats, their penalties, and two copies to pick among.
    constexpr std::uint64_t bytes_for_a_logit = 18;
    const Tally sampler = Tally(setup.sequences) * geometry.vocabulary * bytes_for_a_logit;

    // TritonExperts.workspace_shapes, for the tokens of all the copies at once.
    const std::uint64_t width =
        geometry.expert_width / (launch.expert_parallel ? 1 : launch.tensor_parallel * launch.data_parallel);
    const Tally experts = Tally(std::max(width, geometry.hidden) + std::max(2 * width, geometry.hidden)) *
                          setup.batched_tokens * launch.data_parallel * geometry.experts_used * 2;

    // MLAAttention.forward_impl expands as many entries as a chunk of a prompt may have.
    constexpr std::uint64_t most_entries = 65'536;
    const Tally latent = Tally(most_entries) * setup.heads * geometry.expanded_head_size * 2;

    Bytes largest;
    for (const Tally step : {sampler, experts, latent})
        largest = std::max(largest, TRY(exact(step, geometry.path, "a step's activations")));
    return largest;
}

// The logs are of steps of 8,192 to 16,384 tokens. Outside that, activations are taken to go with the step.
Result<Allowance> activations_of(const Geometry& geometry, const Setup& setup) {
    const std::uint64_t tokens = std::min<std::uint64_t>(setup.batched_tokens, 1U << 20U);
    const Bytes low = std::min(768_MiB, scaled(768_MiB, tokens, 8192));
    const Bytes by_the_logs = std::max(4250_MiB, scaled(4250_MiB, tokens, 16'384));
    const Bytes by_the_source = TRY(exact(TRY(largest_step_of(geometry, setup)) + low, geometry.path, "activations"));
    if (by_the_source <= by_the_logs) return Allowance{"activations", low, by_the_logs, both_sources};
    return Allowance{"activations", low, by_the_source, "the sizes of vLLM's sampler and workspaces"};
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
Result<Allowance> taken_late(const Geometry& geometry, const Setup& setup) {
    const std::uint64_t kinds = geometry.window > 0 ? geometry.layers.size() : 1;
    const Tally tables = Tally(setup.sequences) * (setup.length / 16 + 1) * 8 * std::min<std::uint64_t>(kinds, 8);
    const Bytes by_the_step =
        TRY(exact(Tally(setup.batched_tokens) * setup.heads * geometry.head_size * 16, geometry.path, "a workspace"));
    const Bytes workspace = setup.backend == Backend::flashinfer ? std::max(394_MiB, by_the_step) : 0_B;
    return Allowance{"after_profiling", 0_B, TRY(exact(tables + workspace, geometry.path, "the block tables")),
                     "the sizes of vLLM's block tables and FlashInfer's workspace"};
}

}  // namespace

Result<Allowances> allowances_for(const ServedModel& model, const Setup& setup, const ReservedCard& gpu) {
    const EngineArgs& launch = setup.launch;
    const bool has_graphs = !launch.is_eager;
    const Bytes least_other = launch.pipeline_parallel > 1 ? 64_MiB : 256_MiB;
    Allowances all{.measured = {TRY(activations_of(model.geometry, setup)),
                                {"cuda_graphs", has_graphs ? 512_MiB : 0_B, has_graphs ? 1894_MiB : 0_B, both_sources},
                                {"other", least_other, launch.gpus() > 1 ? 2270_MiB : 1_GiB, both_sources}},
                   .context = context_on(gpu, launch),
                   .late = TRY(taken_late(model.geometry, setup))};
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
