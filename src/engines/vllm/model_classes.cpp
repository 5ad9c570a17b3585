// Restates _TEXT_GENERATION_MODELS in vllm/model_executor/models/registry.py.
#include "engines/vllm/model_classes.hpp"

#include "core/text.hpp"

namespace loadproof::vllm {
namespace {

constexpr unsigned all_on_every_stage = unsigned{embeds_on_every_stage} | norms_on_every_stage | heads_on_every_stage;
constexpr unsigned of_a_hybrid = unsigned{has_delta_nets} | embeds_on_every_stage | splits_sequences;

// clang-format off
constexpr auto model_classes = std::to_array<ModelClass>({
    {"llama",       "LlamaForCausalLM"},
    {"mistral",     "MistralForCausalLM",     slides_by_default},
    {"granite",     "GraniteForCausalLM"},
    {"phi3",        "Phi3ForCausalLM"},
    {"glm4",        "Glm4ForCausalLM"},
    {"qwen2",       "Qwen2ForCausalLM"},
    {"qwen3",       "Qwen3ForCausalLM"},
    {"gemma2",      "Gemma2ForCausalLM",      all_on_every_stage | is_a_gemma | slides_by_default | slides_on_even_layers},
    {"gemma3_text", "Gemma3ForCausalLM",      all_on_every_stage | is_a_gemma | slides_by_default},
    {"mixtral",     "MixtralForCausalLM",     all_on_every_stage},
    {"qwen2_moe",   "Qwen2MoeForCausalLM",    all_on_every_stage},
    {"qwen3_moe",   "Qwen3MoeForCausalLM",    all_on_every_stage},
    {"gpt_oss",     "GptOssForCausalLM",      all_on_every_stage | never_ties | has_sinks | slides_on_even_layers},
    {"glm4_moe",    "Glm4MoeForCausalLM",     unsigned{never_ties} | routes_in_f32},
    {"deepseek_v2", "DeepseekV2ForCausalLM",  unsigned{never_ties} | splits_sequences},
    {"deepseek_v3", "DeepseekV3ForCausalLM",  unsigned{never_ties} | splits_sequences},
    {"qwen3_next",  "Qwen3NextForCausalLM",   of_a_hybrid | heads_on_every_stage | never_ties},
    {"qwen3_5",     "Qwen3_5ForConditionalGeneration",    of_a_hybrid | reads_state_type},
    {"qwen3_5_moe", "Qwen3_5MoeForConditionalGeneration", of_a_hybrid | reads_state_type},
});
// clang-format on

}  // namespace

Refused unproven(std::string_view path, std::string_view what) {
    return refuse(Code::unsupported, path, "vLLM's rules are not proven for {}", what);
}

std::span<const ModelClass> all_model_classes() { return model_classes; }

Result<const ModelClass*> model_class_of(const ModelConfig& config) {
    const std::string architecture = config.outer_text("architectures/0");
    const auto* found = std::ranges::find(model_classes, architecture, &ModelClass::architecture);
    if (found != model_classes.end()) return found;
    if (architecture.empty()) return refuse(Code::incomplete_metadata, config.path(), "vLLM needs its architectures");
    return refuse(Code::unsupported, config.path(), "vLLM's rules are not proven for {} (model_type {})",
                  excerpt(architecture), excerpt(config.outer_text("model_type")));
}

}  // namespace loadproof::vllm
