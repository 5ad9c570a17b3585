// Restates QKVParallelLinear and RowParallelLinear in vllm/model_executor/layers/linear.py, make_layers in
// vllm/model_executor/models/utils.py, and get_rope in vllm/model_executor/layers/rotary_embedding/__init__.py.
#include "engines/vllm/rank_weights.hpp"

#include "engines/vllm/kernels.hpp"

namespace loadproof::vllm {
namespace {

bool is_on(const Stage& stage, const Weight& weight, const Geometry& geometry, const EngineArgs& launch) {
    const ModelClass& model_class = *geometry.model_class;
    const bool is_first = stage.first == 0;
    const bool is_last = stage.end == geometry.layers.size();
    switch (weight.home) {
        case Home::layer: return stage.has(weight.layer);
        case Home::tower: return is_first && !launch.language_model_only;
        case Home::embedding:
            return is_first || (is_last && geometry.is_tied) || model_class.has(embeds_on_every_stage);
        case Home::final_norm: return is_last || model_class.has(norms_on_every_stage);
        case Home::head: break;
    }
    return is_last || model_class.has(heads_on_every_stage);
}

// How many ranks share each copy of it.
std::uint64_t sharers_of(const Weight& weight, const Geometry& geometry, const EngineArgs& launch) {
    if (weight.module->part == Part::routed_expert)
        return launch.expert_parallel ? 1 : launch.tensor_parallel * launch.data_parallel;
    const bool is_by_sequence =
        geometry.model_class->has(splits_sequences) && launch.expert_parallel && launch.data_parallel > 1;
    return weight.module->part == Part::shared_expert && is_by_sequence ? 1 : launch.tensor_parallel;
}

Result<Weight> shard_of(Weight weight, const Geometry& geometry, const Setup& setup) {
    const EngineArgs& launch = setup.launch;
    const bool is_of_gpt_oss = weight.module->name == "mlp.experts.down_proj" && geometry.model_class->has(has_sinks);
    if (is_of_gpt_oss && !weight.is_a_bias && weight.columns % launch.gpus() != 0)
        return rejected(geometry, "the count of all GPUs must divide the experts' width");
    if (weight.module->part == Part::routed_expert && launch.expert_parallel) {
        const std::uint64_t ranks = launch.tensor_parallel * launch.data_parallel;
        if (weight.copies % ranks != 0)
            return unproven(geometry.path, fmt::format("{} experts on {} GPUs", weight.copies, ranks));
        weight.copies /= ranks;
    }
    if (weight.home == Home::embedding || weight.home == Home::head) weight.rows = (weight.rows + 63) / 64 * 64;

    const Split split = weight.module->split;
    if (split == Split::kv_heads) weight.rows = setup.kv_heads * geometry.head_size;
    if (split == Split::qkv_heads) weight.rows = (setup.heads + (2 * setup.kv_heads)) * geometry.head_size;
    if (split != Split::rows && (split != Split::columns || weight.is_a_bias)) return weight;

    std::uint64_t& side = split == Split::rows ? weight.rows : weight.columns;
    const std::uint64_t ranks = sharers_of(weight, geometry, launch);
    if (side % ranks != 0)
        return rejected(geometry, fmt::format("{} GPUs do not divide the {} of {}", ranks, side, weight.module->name));
    side /= ranks;
    return weight;
}

Tally rotary_tables_on(const Stage& stage, const Geometry& geometry) {
    const bool has_full = stage.count(Mixer::full, geometry) > 0;
    const bool has_sliding = stage.count(Mixer::sliding, geometry) > 0;
    const bool needs_a_second = has_sliding && (!has_full || geometry.sliding_rotary != geometry.full_rotary);
    return (has_full ? geometry.full_rotary.bytes : 0_B) + (needs_a_second ? geometry.sliding_rotary.bytes : 0_B);
}

// What vLLM makes as it builds a stage, and no file holds.
Tally made_on(const Stage& stage, const ServedModel& model, const Setup& setup) {
    const Geometry& geometry = model.geometry;
    const std::uint64_t attending = stage.attending_layers(geometry);

    // A quantization that can carry a cache's scales adds two floats to the usual four.
    using enum Storage;
    const Storage storage = model.quantization.storage;
    const bool has_two_more =
        !geometry.is_latent && storage != plain && storage != awq && storage != gptq && storage != mxfp4;
    Tally made = rotary_tables_on(stage, geometry) + (Tally(attending) * (has_two_more ? 24 : 16));

    // Without compilation, DeepSeek's YaRN goes to a kernel that keeps its table as floats.
    if (geometry.is_latent && setup.launch.is_eager && geometry.full_rotary.type != "default")
        made += geometry.full_rotary.bytes;
    if (geometry.is_latent && setup.generation == Generation::blackwell) made += 128_MiB;  // CUTLASS's workspace.
    if (geometry.model_class->has(is_a_gemma)) made += 2_B;
    if (stage.first == 0 && !setup.launch.language_model_only) made += geometry.tower_rotary;
    if (setup.backend != Backend::flashinfer || attending == 0) return made;

    // FlashInfer keeps a float for each head of each token in a step, and each layer's sinks as floats.
    made += Tally(setup.heads) * setup.batched_tokens * 4;
    return made + (Tally(setup.heads) * attending * (geometry.model_class->has(has_sinks) ? 4 : 0));
}

Result<void> check_stage(const Stage& stage, const ServedModel& model, const EngineArgs& launch) {
    const Geometry& geometry = model.geometry;
    if (geometry.tower_heads % launch.tensor_parallel != 0 && !launch.language_model_only)
        return unproven(geometry.path,
                        "a vision tower whose heads the GPUs do not divide; --language-model-only leaves it out");
    const bool has_experts = std::ranges::any_of(model.weights, [&stage](const Weight& weight) {
        return weight.module->part == Part::routed_expert && stage.has(weight.layer);
    });
    if (geometry.model_class->has(routes_in_f32) && !has_experts)
        return rejected(geometry, "a stage would have no experts");
    return {};
}

}  // namespace

Result<std::vector<Bytes>> stage_weights_of(const ServedModel& model, const Setup& setup) {
    std::vector<Bytes> all;
    for (const Stage& stage : setup.stages) {
        TRY(check_stage(stage, model, setup.launch));
        Tally bytes = made_on(stage, model, setup);
        for (const Weight& weight : model.weights) {
            if (!is_on(stage, weight, model.geometry, setup.launch)) continue;
            const Weight shard = TRY(shard_of(weight, model.geometry, setup));
            bytes += (TRY(loaded_bytes_of(shard, model, setup)) * shard.copies) + kept_beside(shard, model, setup);
        }
        all.push_back(TRY(exact(bytes, model.geometry.path, "a stage's weights")));
    }
    return all;
}

}  // namespace loadproof::vllm
