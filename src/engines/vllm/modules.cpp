// Restates load_weights in vllm/model_executor/models/*.py.
#include "engines/vllm/modules.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace loadproof::vllm {
namespace {

using enum Split;
using enum Part;
constexpr bool fused = true;

// clang-format off
constexpr auto of_a_layer = std::to_array<Module>({
    {"mlp.experts.gate_proj",          rows,     routed_expert},
    {"mlp.experts.up_proj",            rows,     routed_expert, fused},
    {"mlp.experts.down_proj",          columns,  routed_expert},
    {"mlp.experts.gate_up_proj",       rows,     routed_expert},
    {"block_sparse_moe.experts.w1",    rows,     routed_expert},
    {"block_sparse_moe.experts.w3",    rows,     routed_expert, fused},
    {"block_sparse_moe.experts.w2",    columns,  routed_expert},
    {"block_sparse_moe.gate",          nothing,  router},
    {"mlp.gate",                       nothing,  router},
    {"mlp.router",                     nothing,  router},
    {"mlp.gate.e_score_correction_bias", nothing, always_f32},
    {"mlp.shared_expert_gate"},
    {"mlp.shared_expert.gate_proj",    rows,     shared_expert},
    {"mlp.shared_expert.up_proj",      rows,     shared_expert, fused},
    {"mlp.shared_expert.down_proj",    columns,  shared_expert},
    {"mlp.shared_experts.gate_proj",   rows,     shared_expert},
    {"mlp.shared_experts.up_proj",     rows,     shared_expert, fused},
    {"mlp.shared_experts.down_proj",   columns,  shared_expert},
    {"mlp.gate_proj",                  rows},
    {"mlp.up_proj",                    rows,     other, fused},
    {"mlp.gate_up_proj",               rows},
    {"mlp.down_proj",                  columns},
    {"self_attn.q_proj",               rows},
    {"self_attn.k_proj",               kv_heads, other, fused},
    {"self_attn.v_proj",               kv_heads, other, fused},
    {"self_attn.qkv_proj",             qkv_heads},
    {"self_attn.o_proj",               columns},
    {"self_attn.sinks",                rows},
    {"self_attn.q_a_proj",             nothing,  latent},
    {"self_attn.q_b_proj",             rows,     latent},
    {"self_attn.kv_a_proj_with_mqa",   nothing,  latent},
    {"self_attn.kv_b_proj",            rows,     latent_up},
    {"linear_attn.in_proj_qkv",        rows},
    {"linear_attn.in_proj_z",          rows,     other, fused},
    {"linear_attn.in_proj_qkvz",       rows},
    {"linear_attn.in_proj_b",          rows},
    {"linear_attn.in_proj_a",          rows,     other, fused},
    {"linear_attn.in_proj_ba",         rows},
    {"linear_attn.out_proj",           columns},
    {"linear_attn.conv1d",             rows},
    {"linear_attn.dt_bias",            rows},
    {"linear_attn.A_log",              rows,     always_f32},
    {"linear_attn.norm"},
    {"self_attn.q_norm"}, {"self_attn.k_norm"}, {"self_attn.q_a_layernorm"}, {"self_attn.kv_a_layernorm"},
    {"input_layernorm"}, {"post_attention_layernorm"}, {"pre_feedforward_layernorm"}, {"post_feedforward_layernorm"},
    {"post_self_attn_layernorm"}, {"post_mlp_layernorm"},
});

constexpr auto of_the_tower = std::to_array<Module>({
    {"blocks.attn.qkv", rows},        {"blocks.attn.proj", columns},
    {"blocks.mlp.linear_fc1", rows},  {"blocks.mlp.linear_fc2", columns},
    {"merger.linear_fc1", rows},      {"merger.linear_fc2", columns},
    {"blocks.norm1"}, {"blocks.norm2"}, {"merger.norm"}, {"patch_embed.proj"}, {"pos_embed"},
});
// clang-format on

constexpr Module by_tokens{.name = "the vocabulary", .split = rows};
constexpr Module whole{.name = "norm"};

}  // namespace

const Module* module_named(Home home, std::string_view name) {
    if (home == Home::final_norm) return name.empty() ? &whole : nullptr;
    if (home == Home::embedding || home == Home::head) return name.empty() ? &by_tokens : nullptr;
    const std::span<const Module> known = home == Home::layer ? std::span<const Module>(of_a_layer) : of_the_tower;
    const auto found = std::ranges::find(known, name, &Module::name);
    return found == known.end() ? nullptr : &*found;
}

}  // namespace loadproof::vllm
