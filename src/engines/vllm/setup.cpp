// Restates verify_with_parallel_config in vllm/config/model.py, get_pp_indices in vllm/distributed/utils.py,
// _get_backend_priorities in vllm/platforms/cuda.py, and get_batch_defaults in vllm/engine/arg_utils.py.
#include "engines/vllm/setup.hpp"

#include "core/text.hpp"

namespace loadproof::vllm {
namespace {

Result<Generation> generation_of(const Geometry& geometry, ComputeCapability capability) {
    if (capability.major == 8) return capability.minor == 9 ? Generation::ada : Generation::ampere;
    if (capability.major == 9) return Generation::hopper;
    if (capability.major == 10) return Generation::blackwell;
    if (capability.major == 12) return Generation::rtx_blackwell;
    return unproven(geometry.path, fmt::format("compute capability {}.{}", capability.major, capability.minor));
}

Result<void> check_parallelism(const Geometry& geometry, const EngineArgs& launch) {
    const std::uint64_t ranks = launch.tensor_parallel;
    const auto divides = [&](std::uint64_t count, std::string_view noun) -> Result<void> {
        if (count % ranks == 0) return {};
        return rejected(geometry,
                        fmt::format("a tensor parallel size of {} does not divide {}", ranks, counted(count, noun)));
    };
    TRY(divides(geometry.heads, "attention head"));
    const bool copies_kv_heads = ranks % geometry.kv_heads == 0 && !geometry.model_class->has(has_sinks);
    if (!copies_kv_heads) TRY(divides(geometry.kv_heads, "key-value head"));
    TRY(divides(geometry.state_key_heads, "linear key head"));
    TRY(divides(geometry.state_value_heads, "linear value head"));
    if (launch.expert_parallel && geometry.experts == 0) return rejected(geometry, "expert parallelism needs experts");
    if (launch.pipeline_parallel > geometry.layers.size())
        return rejected(geometry, "there are more stages than layers");
    return {};
}

// The remainder goes to the stages before the last, from the back.
std::vector<Stage> stages_of(std::uint64_t layers, std::uint64_t count) {
    std::vector<Stage> stages;
    for (std::uint64_t stage = 0, first = 0; stage < count; ++stage) {
        const std::uint64_t from_the_back = count - 1 - stage;
        const bool gets_one_more = from_the_back >= 1 && from_the_back <= layers % count;
        stages.push_back({first, first + (layers / count) + (gets_one_more ? 1 : 0)});
        first = stages.back().end;
    }
    return stages;
}

// In the order of vLLM's preference.
Result<Backend> backend_for(const Geometry& geometry, const EngineArgs& launch, Generation generation) {
    using enum Generation;
    const auto can_serve = [&](Backend backend) {
        const bool needs_sinks = geometry.model_class->has(has_sinks);
        if (backend == Backend::triton) return !launch.has_fp8_cache() || generation != ampere;
        if (backend == Backend::flashinfer) return !needs_sinks || generation >= hopper;
        return generation == hopper || (!needs_sinks && !launch.has_fp8_cache());
    };
    if (launch.backend == Backend::flash_attention && generation == blackwell)
        return unproven(geometry.path, "FLASH_ATTN on this GPU");
    for (const Backend backend : {Backend::flash_attention, Backend::flashinfer, Backend::triton}) {
        const bool is_passed_over = backend == Backend::flash_attention && generation == blackwell;
        if (launch.backend.value_or(backend) == backend && !is_passed_over && can_serve(backend)) return backend;
    }
    return rejected(geometry, "the attention backend cannot serve this model and cache type on this GPU");
}

Result<void> check_the_cache(const Geometry& geometry, const EngineArgs& launch, Generation generation) {
    if (launch.no_hybrid_manager && geometry.state > 0_B)
        return rejected(geometry, "recurrent layers need the hybrid KV cache manager");
    if (launch.block_size.value_or(16) % 16 != 0) return rejected(geometry, "the block size must be a multiple of 16");
    if (!geometry.is_latent) {
        const bool is_usual = geometry.head_size == 64 || geometry.head_size == 128 || geometry.head_size == 256;
        const bool is_flexible = generation != Generation::blackwell && !launch.has_fp8_cache() && !launch.backend;
        if (is_usual || (is_flexible && geometry.head_size % 32 == 0 && geometry.head_size < 256)) return {};
        return unproven(geometry.path, fmt::format("a head size of {} in this launch", geometry.head_size));
    }
    if (geometry.head_size != 576) return unproven(geometry.path, "a latent cache of another width than 512 + 64");
    if (launch.backend) return rejected(geometry, "that attention backend cannot serve a latent cache");
    if (launch.has_fp8_cache() && generation == Generation::ampere)
        return rejected(geometry, "an FP8 latent cache needs compute capability 8.9");
    return {};
}

// EngineArgs.get_batch_defaults, and _set_default_max_num_seqs_and_batched_tokens_args.
Result<void> size_a_step(const Geometry& geometry, Setup& setup, const Card& card) {
    const EngineArgs& launch = setup.launch;
    const bool is_held_back = lower_case(card.name).contains("a100") || card.capability == ComputeCapability{12, 1};
    const bool is_large = card.memory >= 160_GiB || (card.memory >= 70_GiB && !is_held_back);
    const std::uint64_t usual = card.memory >= 160_GiB ? 16'384 : (is_large ? 8192 : 2048);
    const std::uint64_t sequences = launch.sequences.value_or(is_large ? 1024 : 256);
    setup.batched_tokens = launch.batched_tokens.value_or(std::min(usual, sequences * setup.length));
    setup.sequences = std::min(sequences, setup.batched_tokens);
    if (launch.sequences <= setup.batched_tokens) return {};
    return rejected(geometry, "--max-num-seqs is more than --max-num-batched-tokens");
}

// FlashInferMetadataBuilder.build wants one window in a group, but where TensorRT's kernels do all the work.
Result<void> check_windows(const Geometry& geometry, const Setup& setup) {
    if (setup.backend != Backend::flashinfer || !setup.launch.no_hybrid_manager ||
        setup.generation == Generation::blackwell)
        return {};
    const auto has_both = [&geometry](const Stage& stage) {
        return stage.count(Mixer::sliding, geometry) > 0 && stage.count(Mixer::full, geometry) > 0;
    };
    if (std::ranges::none_of(setup.stages, has_both)) return {};
    return rejected(geometry, "FlashInfer needs the hybrid KV cache manager for sliding layers beside full ones");
}

}  // namespace

Refused rejected(const Geometry& geometry, std::string_view reason) {
    return as_the_engines_own(refuse_and_advise(Code::unsupported, geometry.path,
                                                fmt::format("vLLM would reject this launch: {}", reason),
                                                "Change its flags or its GPUs."));
}

Result<Setup> setup_for(const Geometry& geometry, const EngineArgs& launch, const Card& card) {
    Setup setup{.launch = launch, .generation = TRY(generation_of(geometry, card.capability))};
    setup.multiprocessors = static_cast<std::uint64_t>(card.multiprocessors);
    TRY(check_parallelism(geometry, launch));
    TRY(check_the_cache(geometry, launch, setup.generation));
    if (!geometry.is_latent) setup.backend = TRY(backend_for(geometry, launch, setup.generation));
    setup.length = launch.length.value_or(geometry.longest);
    if (setup.length > geometry.longest)
        return rejected(geometry,
                        fmt::format("--max-model-len is more than the model's {}", counted(geometry.longest, "token")));
    TRY(size_a_step(geometry, setup, card));
    setup.heads = geometry.heads / launch.tensor_parallel;
    setup.kv_heads = std::max<std::uint64_t>(geometry.kv_heads / launch.tensor_parallel, 1);
    setup.stages = stages_of(geometry.layers.size(), launch.pipeline_parallel);

    // Such a stage chooses another block size and layout than the others.
    for (const Stage& stage : setup.stages) {
        if (stage.attending_layers(geometry) == 0) return unproven(geometry.path, "a stage with no attention layer");
    }
    TRY(check_windows(geometry, setup));
    return setup;
}

}  // namespace loadproof::vllm
