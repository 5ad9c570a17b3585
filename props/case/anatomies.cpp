#include "case/anatomies.hpp"

#include <array>
#include <map>

#include "case/paths.hpp"

namespace loadproof::cases {
namespace {

constexpr auto anatomies = [] {
    using enum Anatomy::Part;
    using enum Tying;
    using In = ExpertsIn;
    constexpr std::uint32_t biased_norms = layer_norms | norm_biases;
    constexpr std::uint32_t gpt = biased_norms | attention_output_bias | no_gate | feed_forward_biases;
    constexpr std::uint32_t fused_gpt = gpt | fused_qkv | qkv_biases;
    constexpr std::uint32_t qwen_next = head_norm | gated_queries;
    constexpr std::uint32_t qwen_shared = shared_expert | gated_shared_expert;
    constexpr std::string_view usual = "attn_norm.weight ffn_norm.weight";
    constexpr std::string_view parallel = "attn_norm.weight";
    constexpr std::string_view around_attention = "attn_norm.weight post_attention_norm.weight";
    constexpr std::string_view after_each = "post_attention_norm.weight post_ffw_norm.weight";
    constexpr std::string_view around_each =
        "attn_norm.weight post_attention_norm.weight ffn_norm.weight post_ffw_norm.weight";
    constexpr std::string_view of_plamo = "attn_norm.weight post_attention_norm ffn_norm.weight post_ffw_norm";
    constexpr std::string_view of_rwkv = "attn_norm.weight attn_norm_2.weight";

    // clang-format off
    return std::to_array<Anatomy>({
        // Dense
        {"deci ernie4_5 exaone llama-embed minicpm minicpm3 mistral3 refact smollm3 cogvlm"},
        {"paddleocr",                   rope_sections},
        {"baichuan internlm2 xverse",   0, never},
        {"gemma",                       0, always},
        {"granite",                     0, either, In::none, usual, "logit_scale"},
        {"qwen2",                       qkv_biases},
        {"qwen2vl",                     qkv_biases | rope_sections},
        {"hunyuan-dense maincoder qwen3", head_norm},
        {"hunyuan_vl qwen3vl",          head_norm | rope_sections},
        {"arcee",                       no_gate},
        {"apertus",                     head_norm | no_gate, never},
        {"bitnet",                      0, always, In::none, "attn_norm.weight attn_sub_norm.weight ffn_norm.weight"},
        {"chameleon",                   norm_for_each_head},
        {"chatglm",                     fused_gate},
        {"phi3",                        fused_qkv | fused_gate},
        {"glm4",                        fused_gate | mtp_blocks, either, In::none, around_each},
        {"openelm",                     fused_qkv | head_norm, always},
        {"pangu-embedded",              attention_output_bias},
        {"plamo",                       0, never, In::none, parallel},
        {"qwen",                        fused_qkv | qkv_biases, never},
        {"seed_oss",                    qkv_biases, either, In::none, around_attention},
        {"olmo",                        layer_norms, either, In::none, ""},
        {"command-r",                   layer_norms, always, In::none, parallel},
        {"orion stablelm",              biased_norms, never},
        {"nemotron",                    biased_norms | no_gate, never},
        {"falcon",                      biased_norms | fused_qkv | no_gate, either, In::none, parallel},
        {"mpt",                         layer_norms | fused_qkv | no_gate},
        {"bloom",                       fused_gpt | embedding_norm},
        {"gpt2 starcoder",              fused_gpt | positions},
        {"gptneox",                     fused_gpt, never},
        {"jais",                        fused_gpt & ~no_gate, never},
        {"codeshell",                   gpt, never},
        {"jais2 starcoder2",            gpt | qkv_biases},
        {"phi2",                        gpt | qkv_biases | output_bias, never, In::none, parallel},

        // With a sliding window
        {"cohere2",                     layer_norms, always, In::none, parallel, "logit_scale"},
        {"gemma2",                      0, always, In::none, around_each},
        {"gemma3 gemma3n",              head_norm, either, In::none, around_each},
        {"gemma4",                      head_norm | may_fuse_experts, either, In::all_or_none, around_each},
        {"exaone4",                     head_norm, either, In::none, after_each},
        {"olmo2",                       norm_over_heads, never, In::none, after_each},
        {"plamo3",                      fused_qkv | head_norm | fused_gate, either, In::none, of_plamo},

        // With experts
        {"llama",                       experts_as_wide, either, In::all_or_none},
        {"arctic",                      experts_as_wide, either, In::all, "attn_norm.weight ffn_norm.weight ffn_norm_exps.weight"},
        {"granitemoe",                  experts_as_wide, either, In::all, usual, "logit_scale"},
        {"dbrx",                        layer_norms | fused_qkv | experts_as_wide, never, In::all, "attn_norm.weight attn_output_norm.weight", "attention.clamp_kqv"},
        {"grok",                        0, either, In::all, "attn_norm.weight attn_output_norm.weight ffn_norm.weight layer_output_norm.weight"},
        {"olmoe",                       norm_over_heads | experts_as_wide, never, In::all},
        {"minimax-m2",                  norm_over_heads | experts_as_wide | router_bias, never, In::all},
        {"phimoe",                      norm_biases | attention_output_bias | output_bias | experts_as_wide, never, In::all},
        {"hunyuan-moe",                 head_norm | experts_as_wide | shared_expert, either, In::all},
        {"bailingmoe",                  shared_expert, never, In::all},
        {"qwen2moe",                    qkv_biases | qwen_shared, never, In::all},
        {"qwen3moe",                    head_norm, either, In::all},
        {"qwen3vlmoe",                  head_norm | rope_sections, either, In::all},
        {"grovemoe",                    head_norm, either, In::all, usual, "expert_group_scale"},
        {"smallthinker",                0, either, In::all},
        {"gpt-oss",                     qkv_biases | attention_output_bias, never, In::all, around_attention},
        {"llama4",                      shared_expert, either, In::every_nth},
        {"deepseek ernie4_5-moe",       shared_expert, either, In::all_past_the_dense},
        {"deepseek2 deepseek2-ocr mistral4", shared_expert | may_fuse_experts, either, In::all_past_the_dense},
        {"dots1",                       head_norm | shared_expert, never, In::all_past_the_dense},
        {"afmoe",                       head_norm | shared_expert | router_bias, either, In::all_past_the_dense, around_each},
        {"step35",                      shared_expert | router_bias, never, In::all_past_the_dense},
        {"mimo2",                       router_bias | mtp_blocks, never, In::all_past_the_dense},
        {"bailingmoe2",                 fused_qkv | head_norm | shared_expert | mtp_blocks, never, In::all_past_the_dense},
        {"exaone-moe",                  head_norm | shared_expert | mtp_blocks, never, In::all_past_the_dense},
        {"glm4moe",                     shared_expert | router_bias | mtp_blocks, either, In::all_past_the_dense, around_attention},
        {"glm-dsa",                     shared_expert | router_bias | mtp_blocks, either, In::all_past_the_dense},

        // Recurrent, and hybrid
        {"mamba mamba2",                0, either, In::none, parallel},
        {"rwkv6 rwkv7",                 biased_norms | embedding_norm, never, In::none, of_rwkv},
        {"arwkv7",                      0, never},
        {"falcon-h1",                   0, either, In::none, "attn_norm.weight ffn_norm"},
        {"jamba",                       experts_as_wide, either, In::every_nth},
        {"granitehybrid",               experts_as_wide, either, In::all_or_none},
        {"plamo2",                      fused_qkv | norm_for_each_head | fused_gate, either, In::none, of_plamo},
        {"nemotron_h",                  no_gate, either, In::none, parallel, "attention.layer_norm_epsilon"},
        {"nemotron_h_moe",              no_gate | shared_expert | router_bias, either, In::feed_forward_blocks, parallel, "attention.layer_norm_epsilon"},
        {"qwen3next",                   qwen_next | qwen_shared | may_fuse_experts, either, In::all, around_attention},
        {"qwen35",                      qwen_next | rope_sections | mtp_blocks, either, In::none, around_attention},
        {"qwen35moe",                   qwen_next | qwen_shared | may_fuse_experts | rope_sections | mtp_blocks, either, In::all, around_attention},
        {"kimi-linear",                 shared_expert | router_bias, never, In::all_past_the_dense},
        {"lfm2",                        head_norm},
        {"lfm2moe",                     head_norm | router_bias, either, In::all_past_the_dense},
    });
    // clang-format on
}();

}  // namespace

const Anatomy& anatomy_of(std::string_view architecture) {
    static const auto by_name = [] {
        std::map<std::string_view, const Anatomy*> all;
        for (const Anatomy& anatomy : anatomies) {
            for (const std::string_view name : steps_of(anatomy.architectures, ' ')) all[name] = &anatomy;
        }
        return all;
    }();
    return *by_name.at(architecture);
}

}  // namespace loadproof::cases
