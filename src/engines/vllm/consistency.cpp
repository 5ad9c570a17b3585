#include "engines/vllm/consistency.hpp"

#include "core/text.hpp"
#include "engines/vllm/setup.hpp"

namespace loadproof::vllm {
namespace {

Refused disagreement(const Geometry& geometry, std::string_view how) {
    return refuse(Code::incomplete_metadata, geometry.path,
                  "it does not match the tensors, so vLLM would not load them: {}", how);
}

// Empty where it is as the config says.
std::string_view key_that_denies(const Weight& weight, const Geometry& geometry) {
    const Module& module = *weight.module;
    if (module.part == Part::routed_expert && weight.copies != geometry.experts) return "the count of experts";
    if (weight.home == Home::embedding || weight.home == Home::head) {
        if (weight.rows != geometry.vocabulary) return "vocab_size";
        return weight.columns == geometry.hidden ? "" : "hidden_size";
    }
    const std::uint64_t keys = geometry.kv_heads * geometry.head_size;
    const std::uint64_t queries = geometry.heads * geometry.head_size;
    bool has_its_heads = module.split != Split::kv_heads || weight.rows == keys;
    if (module.split == Split::qkv_heads) has_its_heads = weight.rows == queries + (2 * keys);
    if (module.name == "self_attn.kv_a_proj_with_mqa") has_its_heads = weight.rows == geometry.head_size;
    if (module.name == "self_attn.o_proj" && !geometry.is_latent && !weight.is_a_bias)
        has_its_heads = weight.columns == queries;
    return has_its_heads ? "" : "the heads and their size";
}

Result<void> check_layer(const Geometry& geometry, std::uint64_t layer, const std::vector<std::string_view>& names) {
    const auto has_one_of = [&names](std::string_view endings) {
        const auto ends_so = [endings](std::string_view name) { return has_word(endings, split(name, '.').back()); };
        return std::ranges::any_of(names, ends_so);
    };
    const bool is_recurrent = geometry.layers[layer] == Mixer::recurrent;
    const auto needed = std::to_array<std::string_view>(
        {is_recurrent ? "out_proj" : "o_proj", is_recurrent ? "in_proj_qkv in_proj_qkvz" : "q_proj qkv_proj q_b_proj",
         is_recurrent ? "conv1d" : "k_proj qkv_proj kv_a_proj_with_mqa",
         is_recurrent ? "A_log" : "v_proj qkv_proj kv_b_proj", "gate_proj gate_up_proj w1", "up_proj gate_up_proj w3",
         "down_proj w2"});
    for (const std::string_view endings : needed) {
        if (!has_one_of(endings))
            return disagreement(geometry, fmt::format("layer {} has no {}", layer, split(endings, ' ').front()));
    }
    return {};
}

}  // namespace

Result<void> check_against_the_config(const ServedModel& model) {
    const Geometry& geometry = model.geometry;
    std::vector<std::vector<std::string_view>> names(geometry.layers.size());
    for (const Weight& weight : model.weights) {
        if (weight.home == Home::layer) names[weight.layer].push_back(weight.module->name);
        if (const std::string_view key = key_that_denies(weight, geometry); !key.empty())
            return disagreement(geometry,
                                fmt::format("the shape of {} is not what {} would give", weight.module->name, key));
    }
    for (std::uint64_t layer = 0; layer < names.size(); ++layer) TRY(check_layer(geometry, layer, names[layer]));

    const auto has = [&model](Home home) { return std::ranges::count(model.weights, home, &Weight::home) > 0; };
    if (!has(Home::embedding)) return disagreement(geometry, "there is no embed_tokens");
    if (!has(Home::head) && !geometry.is_tied) return disagreement(geometry, "there is no lm_head, and it is not tied");
    if (has(Home::tower) != (geometry.tower_heads > 0))
        return disagreement(geometry, "only one of them has a vision tower");
    if (model.quantization.storage == Storage::gptq && geometry.model_class->model_type == "glm4")
        return refuse(Code::unsupported, geometry.path,
                      "vLLM does not see that this architecture's gate_up_proj is GPTQ");
    if (model.quantization.storage == Storage::mxfp4 && geometry.is_in_f16)
        return rejected(geometry, "MXFP4 needs a model in bfloat16");
    if (model.quantization.storage != Storage::plain && std::ranges::none_of(model.weights, &Weight::is_quantized))
        return unproven(geometry.path, "quantising as it loads");
    return {};
}

}  // namespace loadproof::vllm
