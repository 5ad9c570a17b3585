// A decoder as transformers describes it.

#include <fmt/core.h>

#include "case/outline.hpp"
#include "case/separated.hpp"
#include "render/render_gguf.hpp"

namespace loadproof::cases {
namespace {

void add_state_fields(ConfigFields& fields, const Decoder& it, const Outline& outline) {
    if (outline.recurrence == Recurrence::convolution) {
        fields["conv_L_cache"] = it.conv_kernel;
    } else if (outline.recurrence == Recurrence::delta_net) {
        fields.insert({{"linear_conv_kernel_dim", it.conv_kernel},
                       {"linear_key_head_dim", it.state_size},
                       {"linear_value_head_dim", it.state_size},
                       {"linear_num_key_heads", it.groups},
                       {"linear_num_value_heads", it.recurrent_heads()}});
        if (it.period) fields["full_attention_interval"] = *it.period;
    } else if (outline.has(lists_feed_forward)) {
        fields.insert({{"conv_kernel", it.conv_kernel},
                       {"ssm_state_size", it.state_size},
                       {"n_groups", it.groups},
                       {"mamba_num_heads", it.recurrent_heads()},
                       {"mamba_head_dim", inner_size_of(it) / it.recurrent_heads()},
                       {"expand", 3}});
    } else if (outline.has(never_attends)) {
        fields.insert(
            {{"conv_kernel", it.conv_kernel}, {"state_size", it.state_size}, {"n_groups", it.groups}, {"expand", 16}});
    } else {
        fields.insert(
            {{"mamba_d_conv", it.conv_kernel}, {"mamba_d_state", it.state_size}, {"mamba_n_groups", it.groups}});
        fields["mamba_expand"] = outline.has(both_in_each) ? 3 : 2;
        if (outline.has(both_in_each)) fields["mamba_d_ssm"] = inner_size_of(it);
    }
}

void add_attention_fields(ConfigFields& fields, const Decoder& it, const Outline& outline) {
    const std::uint64_t length = it.key_length.value_or(it.head_size);
    fields["num_attention_heads"] = it.heads;
    fields["num_key_value_heads"] = it.mla ? it.heads : it.blocks.front().kv_heads;
    if (it.key_length || outline.has(any_head_length)) fields["head_dim"] = it.sliding_length.value_or(length);
    if (it.window) fields["sliding_window"] = *it.window;
    if (it.architecture == "gemma3" && !it.window) fields["sliding_window_pattern"] = 1;
    if (it.sliding_length) fields.insert({{"global_head_dim", length}, {"num_kv_shared_layers", it.tail}});
    if (!it.mla) return;
    fields.insert({{"kv_lora_rank", *it.value_length},
                   {"qk_rope_head_dim", length - *it.value_length},
                   {"qk_nope_head_dim", it.head_size},
                   {"v_head_dim", it.value_head_size.value_or(it.head_size)}});
}

std::string layer_types_field(const Decoder& decoder, const Outline& outline) {
    constexpr std::array words{"full_attention", "sliding_attention", "linear_attention", "moe"};
    std::vector<std::string_view> types;
    std::string letters;
    for (std::size_t layer = 0; layer < decoder.blocks.size(); ++layer) {
        const auto mixer = std::to_underlying(true_mixer(decoder, layer));
        types.emplace_back(words.at(mixer));
        letters += std::string_view("**ME").at(mixer);
    }
    if (!outline.has(lists_feed_forward)) return fmt::format(R"("layer_types": ["{}"])", separated(types, R"(", ")"));
    if (letters.size() % 2 == 0) return fmt::format(R"("hybrid_override_pattern": "{}")", letters);
    return fmt::format(R"("layers_block_type": ["{}"])", separated(types, R"(", ")"));
}

// transformers pads the layers' numbers, so that they sort.
std::string per_layer_field(const Decoder& decoder, std::uint64_t full_head_length) {
    std::vector<std::string> overrides;
    for (std::size_t layer = 0; layer < decoder.blocks.size(); ++layer) {
        if (true_mixer(decoder, layer) == Mixer::attention)
            overrides.push_back(fmt::format(R"("{:02}": {{"head_dim": {}}})", layer, full_head_length));
    }
    return fmt::format(R"("per_layer_config": {{{}}})", separated(overrides, ", "));
}

std::string params_of(const Decoder& it) {
    const std::string dim = it.lacks_a_key ? "" : fmt::format(R"("dim": {}, )", it.embedding());
    return fmt::format(
        R"({{{}"n_layers": {}, "n_heads": {}, "n_kv_heads": {}, "head_dim": {}, "max_position_embeddings": {}}})", dim,
        it.blocks.size(), it.heads, it.blocks.front().kv_heads, it.key_length.value_or(it.head_size),
        it.trained_context);
}

}  // namespace

ConfigFields cache_fields_of(const Decoder& decoder) {
    ConfigFields fields{{"num_hidden_layers", decoder.blocks.size()},
                        {"max_position_embeddings", decoder.trained_context}};
    if (!decoder.lacks_a_key) fields["hidden_size"] = decoder.embedding();
    const Outline* outline = outline_of(decoder.architecture);
    if (outline != nullptr && !outline->has(never_attends)) add_attention_fields(fields, decoder, *outline);
    if (outline != nullptr && outline->recurrence != Recurrence::none) add_state_fields(fields, decoder, *outline);
    return fields;
}

std::string decoder_config(const Decoder& decoder, bool is_for_exllama) {
    if (decoder.wording == Wording::params) return params_of(decoder);
    ConfigFields fields = cache_fields_of(decoder);
    std::string json =
        fmt::format(R"("model_type": "{}")",
                    decoder.wording == Wording::unified ? "gemma4_unified_text" : model_type_of(decoder.architecture));
    if (is_for_exllama) json += R"(, "quantization_config": {"quant_method": "exl3"})";
    if (const Outline* outline = outline_of(decoder.architecture)) json += ", " + layer_types_field(decoder, *outline);
    if (decoder.wording != Wording::usual)
        json += ", " + per_layer_field(decoder, fields.extract("global_head_dim").mapped());
    for (const auto& [name, value] : fields) json += fmt::format(R"(, "{}": {})", name, value);
    const bool is_nested = model_type_of(decoder.architecture).ends_with("_text");
    return is_nested ? R"({"model_type": "vision", "text_config": {)" + json + "}}" : '{' + json + '}';
}

}  // namespace loadproof::cases
