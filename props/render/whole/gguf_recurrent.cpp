// The tensors of the mixers that keep a state.
#include <algorithm>

#include "render/whole/gguf_sheet.hpp"

namespace loadproof::cases {
namespace {

void add_mamba(const GgufSheet& sheet) {
    const Widths& widths = sheet.widths;
    const std::uint64_t state = sheet.decoder->state_size;
    const bool is_plamo = sheet.is("plamo2");
    const std::uint64_t steps = is_plamo ? std::max<std::uint64_t>(64, widths.embedding / 16) : widths.heads;
    const std::uint64_t stepped = is_plamo ? widths.heads : widths.inner;
    sheet.linear("ssm_in", widths.embedding, 2 * widths.inner);
    sheet.exact("ssm_conv1d.weight", {sheet.decoder->conv_kernel, widths.inner});
    if (!is_plamo) sheet.exact("ssm_conv1d.bias", {widths.inner});
    sheet.linear("ssm_x", widths.inner, steps + (2 * state));
    sheet.linear("ssm_dt", steps, stepped, true);
    sheet.exact("ssm_a", is_plamo ? GgufSheet::Shape{stepped} : GgufSheet::Shape{state, stepped});
    sheet.exact("ssm_d", {stepped});
    sheet.linear("ssm_out", widths.inner, widths.embedding);
    if (sheet.is("mamba")) return;
    const std::string suffix = is_plamo ? "" : ".weight";
    sheet.exact("ssm_dt_norm" + suffix, {steps});
    sheet.exact("ssm_b_norm" + suffix, {state});
    sheet.exact("ssm_c_norm" + suffix, {state});
}

void add_mamba2(const GgufSheet& sheet) {
    const Widths& widths = sheet.widths;
    sheet.linear("ssm_in", widths.embedding, widths.inner + widths.convolved + widths.heads);
    sheet.exact("ssm_conv1d.weight", {sheet.decoder->conv_kernel, widths.convolved});
    sheet.exact("ssm_conv1d.bias", {widths.convolved});
    sheet.exact("ssm_dt.bias", {widths.heads});
    sheet.exact("ssm_a", {1, widths.heads});
    sheet.exact("ssm_d", {1, widths.heads});
    sheet.norm("ssm_norm", {widths.inner / sheet.decoder->groups, sheet.decoder->groups});
    sheet.linear("ssm_out", widths.inner, widths.embedding);
}

void add_delta_net(const GgufSheet& sheet) {
    const Widths& widths = sheet.widths;
    sheet.linear("attn_qkv", widths.embedding, widths.convolved);
    sheet.linear("attn_gate", widths.embedding, widths.inner);
    sheet.exact("ssm_conv1d.weight", {sheet.decoder->conv_kernel, widths.convolved});
    sheet.exact("ssm_dt.bias", {widths.heads});
    sheet.exact("ssm_a", {widths.heads});
    if (sheet.is("qwen3next")) {
        sheet.linear("ssm_ba", widths.embedding, 2 * widths.heads);
    } else {
        for (const char* name : {"ssm_beta", "ssm_alpha"}) sheet.linear(name, widths.embedding, widths.heads);
    }
    sheet.norm("ssm_norm", {sheet.decoder->state_size});
    sheet.linear("ssm_out", widths.inner, widths.embedding);
}

void add_kda(const GgufSheet& sheet) {
    const Widths& widths = sheet.widths;
    const std::uint64_t head = sheet.decoder->state_size;
    for (const std::string each : {"q", "k", "v"}) {
        sheet.exact("ssm_conv1d_" + each + ".weight", {sheet.decoder->conv_kernel, 1, widths.inner});
        sheet.linear("attn_" + each, widths.embedding, widths.inner);
    }
    for (const std::string gate : {"ssm_f", "ssm_g"}) {
        sheet.linear(gate + "_a", widths.embedding, head);
        sheet.linear(gate + "_b", head, widths.inner);
    }
    sheet.linear("ssm_beta", widths.embedding, widths.heads);
    sheet.exact("ssm_a", {1, widths.heads});
    sheet.exact("ssm_dt.bias", {widths.inner});
    sheet.norm("ssm_norm", {head});
    sheet.linear("attn_output", widths.inner, widths.embedding);
}

void add_short_convolution(const GgufSheet& sheet) {
    const std::uint64_t embedding = sheet.widths.embedding;
    sheet.exact("shortconv.conv.weight", {sheet.decoder->conv_kernel, embedding});
    sheet.linear("shortconv.in_proj", embedding, 3 * embedding);
    sheet.linear("shortconv.out_proj", embedding, embedding);
}

void add_rwkv6_time_mix(const GgufSheet& sheet) {
    const std::uint64_t embedding = sheet.widths.embedding;
    const std::uint64_t rank = sheet.widths.small_rank;
    constexpr std::uint64_t mixed = 5;
    sheet.exact("time_mix_w1.weight", {embedding, rank * mixed});
    sheet.exact("time_mix_w2.weight", {rank, embedding, mixed});
    sheet.exact("time_mix_lerp_x.weight", {embedding});
    sheet.exact("time_mix_lerp_fused.weight", {embedding, 1, 1, mixed});
    sheet.exact("time_mix_first.weight", {sheet.decoder->head_size, sheet.widths.heads});
    sheet.exact("time_mix_decay.weight", {embedding});
    sheet.exact("time_mix_decay_w1.weight", {embedding, rank});
    sheet.exact("time_mix_decay_w2.weight", {rank, embedding});
    sheet.linear("time_mix_gate", embedding, embedding);
    sheet.exact("channel_mix_lerp_r.weight", {embedding});
    sheet.linear("channel_mix_receptance", embedding, embedding);
}

void add_rwkv7_time_mix(const GgufSheet& sheet) {
    const std::uint64_t embedding = sheet.widths.embedding;
    for (const std::string each : {"time_mix_w", "time_mix_a", "time_mix_v", "time_mix_g"}) {
        if (!each.ends_with('g')) sheet.exact(each + "0.weight", {embedding});
        sheet.exact(each + "1.weight", {embedding, sheet.widths.small_rank});
        sheet.exact(each + "2.weight", {sheet.widths.small_rank, embedding});
    }
    sheet.exact("time_mix_lerp_fused.weight", {embedding, 1, 1, 6});
    for (const char* name : {"time_mix_k_k", "time_mix_k_a", "time_mix_r_k"}) sheet.norm(name, {embedding});
}

void add_rwkv(const GgufSheet& sheet) {
    const std::uint64_t embedding = sheet.widths.embedding;
    (sheet.is("rwkv6") ? add_rwkv6_time_mix : add_rwkv7_time_mix)(sheet);
    for (const char* name : {"time_mix_key", "time_mix_value", "time_mix_receptance", "time_mix_output"})
        sheet.linear(name, embedding, embedding);
    for (const char* name : {"time_mix_ln.weight", "time_mix_ln.bias"}) sheet.exact(name, {embedding});
    if (sheet.is("arwkv7")) return;  // It has the usual feed-forward network.
    sheet.exact("channel_mix_lerp_k.weight", {embedding});
    sheet.linear("channel_mix_key", embedding, sheet.widths.feed_forward);
    sheet.linear("channel_mix_value", sheet.widths.feed_forward, embedding);
}

}  // namespace

void add_recurrent_mixer(const GgufSheet& sheet) {
    switch (family_of(sheet.decoder->architecture)->recurrence) {
        case Recurrence::mamba: return add_mamba(sheet);
        case Recurrence::mamba2: return add_mamba2(sheet);
        case Recurrence::delta_net: return add_delta_net(sheet);
        case Recurrence::kda: return add_kda(sheet);
        case Recurrence::convolution: return add_short_convolution(sheet);
        case Recurrence::rwkv: return add_rwkv(sheet);
        case Recurrence::none: return;
    }
}

}  // namespace loadproof::cases
