// Restates set_gguf_parameters in conversion/*.py.
#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "engines/llama_cpp/cache/cache_shape.hpp"
#include "engines/llama_cpp/cache/config_keys.hpp"

namespace loadproof::llama_cpp {
namespace {

// The converter's figure for models that have no positions to run out of.
constexpr std::uint64_t unbounded_context = 1U << 20U;

constexpr std::string_view attention_words =
    "* attention full_attention sliding_attention chunked_attention indexed_attention";
constexpr std::string_view recurrent_words = "M mamba linear_attention conv";
constexpr std::string_view feed_forward_words = "E - moe mlp";

class Converter : public ConfigKeys {
public:
    using ConfigKeys::ConfigKeys;

    Result<GgufMetadata> convert() {
        const bool is_recurrent = type().style == ConfigStyle::mamba || type().style == ConfigStyle::mamba2;
        // num_hidden_layers leaves the MTP layers out already.
        TRY(count_layers(spelt("num_hidden_layers", "n_layers")));
        hidden_ = TRY(given({spelt("hidden_size", "dim")}));
        set("embedding_length", hidden_);
        const std::uint64_t usual_context = type().style == ConfigStyle::gemma3 ? 131'072 : 0;
        TRY(copy("context_length", {"max_position_embeddings"}, is_recurrent ? unbounded_context : usual_context));
        if (type().architecture == "command-r")
            TRY(copy("context_length", {"model_max_length", "max_position_embeddings"}, 0));
        if (!is_recurrent) TRY(convert_heads());
        TRY(convert_style());
        TRY(convert_sparse_attention(*this));
        return std::move(*this).keys();
    }

private:
    Result<void> convert_heads() {
        // Gemma 3's configs leave out whatever has its default.
        const bool is_terse = type().style == ConfigStyle::gemma3;
        const std::uint64_t heads =
            TRY(given({spelt("num_attention_heads", "n_heads")}, is_terse ? Fallback(8) : Fallback()));
        const Fallback own = type().may_omit_kv_heads ? Fallback(heads) : Fallback();
        kv_heads_ = TRY(given({spelt("num_key_value_heads", "n_kv_heads")}, is_terse ? 4 : own));
        set("attention.head_count", heads);
        set("attention.head_count_kv", kv_heads_);
        const std::string_view older_name = type().style == ConfigStyle::nemotron_h ? "attention_head_dim" : "head_dim";
        // The type's default stands in only for a key that is left out. A null asks for an even share.
        const bool is_shared_out =
            heads > 0 && type().style != ConfigStyle::nemotron_h && config().says("head_dim", "null");
        head_length_ = is_shared_out ? hidden_ / heads : TRY(given({"head_dim", older_name}, type().head_dim));
        if (head_length_ > 0) set_head_length("", head_length_);
        return {};
    }

    Result<void> convert_style() {
        switch (type().style) {
            case ConfigStyle::plain: return {};
            case ConfigStyle::windowed: return convert_windowed();
            case ConfigStyle::gemma3: return convert_gemma3();
            case ConfigStyle::gemma4: return convert_gemma4();
            case ConfigStyle::llama4: return convert_llama4();
            case ConfigStyle::mla: return convert_mla();
            case ConfigStyle::delta_net: return convert_delta_net();
            case ConfigStyle::mamba:
            case ConfigStyle::mamba2: return convert_ssm(TRY(given({"intermediate_size"}, 2 * hidden_)));
            case ConfigStyle::nemotron_h: return convert_nemotron_h();
            case ConfigStyle::granite_hybrid: TRY(convert_mamba_hybrid()); [[fallthrough]];
            case ConfigStyle::falcon_h1: return convert_expanded_mamba();
            case ConfigStyle::lfm2: return convert_lfm2();
            case ConfigStyle::listed_windows: return convert_listed_windows();
            case ConfigStyle::kda: return convert_kda();
        }
        std::unreachable();
    }

    Result<void> convert_gemma3() {
        if (TRY(given({"sliding_window_pattern"}, 0)) == 1) return {};
        return copy("attention.sliding_window", {"sliding_window"}, 4096);
    }

    Result<void> convert_gemma4() {
        TRY(check_layer_types());
        const bool is_saved_by_layer = config().has("per_layer_config");
        const Fallback full_head_length =
            is_saved_by_layer ? TRY(in_full_layers("head_dim", head_length_)) : Fallback();
        const std::uint64_t full_kv_heads = TRY(in_full_layers("num_key_value_heads", kv_heads_));

        set_head_length("_swa", head_length_);
        set_head_length("", TRY(given({"global_head_dim"}, full_head_length)));
        set("attention.sliding_window_pattern", by_layer("sliding_attention", 1, 0));
        set("attention.head_count_kv",
            by_layer("sliding_attention", kv_heads_, TRY(given({"num_global_key_value_heads"}, full_kv_heads))));
        TRY(copy("attention.shared_kv_layers", {"num_kv_shared_layers"}, 0));
        return copy("attention.sliding_window", {"sliding_window"});
    }

    // What per_layer_config gives the full layers. A GGUF has one figure for those, and the usual one for the others.
    [[nodiscard]] Result<std::uint64_t> in_full_layers(std::string_view key, std::uint64_t usual) const {
        std::vector<std::uint64_t> values(layer_types().size(), usual);
        const auto overrides = config().texts_in("per_layer_config", "");
        for (const auto& [name, unused] : overrides) {
            const std::uint64_t layer = parse_digits(name).value_or(UINT64_MAX);
            if (layer >= values.size() || overrides.size() > values.size())
                return refuse(Code::mismatch, config().path(), "its per_layer_config has more than its {}",
                              counted(layers(), "layer"));
            values[layer] = TRY(given({fmt::format("per_layer_config/{}/{}", name, key)}, usual));
        }
        Fallback in_full;
        for (std::size_t layer = 0; layer < values.size(); ++layer) {
            const bool slides = layer_types()[layer] == "sliding_attention";
            if (!slides && !in_full) in_full = values[layer];
            if (values[layer] == (slides ? usual : in_full)) continue;
            return refuse_unproven(config().path(), fmt::format("no cache rule covers layer {}'s own {}", layer, key));
        }
        return in_full.value_or(usual);
    }

    // Of the converters for such models, only these write down which layers slide.
    Result<void> convert_windowed() {
        const bool lists_layers = type().architecture == "gemma3n" || type().architecture == "olmo2";
        if (lists_layers && !layer_types().empty())
            set("attention.sliding_window_pattern", by_layer("sliding_attention", 1, 0));
        return copy("attention.sliding_window", {"sliding_window"});
    }

    Result<void> convert_listed_windows() {
        if (config().flag("use_sliding_window") == false) return {};
        const bool is_laguna = type().architecture == "laguna";
        if (is_laguna && config().has("num_attention_heads_per_layer"))
            set("attention.head_count", config().counts("num_attention_heads_per_layer"));
        if (!is_laguna) {
            TRY(check_layer_types());
            set("attention.sliding_window_pattern", by_layer("sliding_attention", 1, 0));
        }
        return copy("attention.sliding_window", {"sliding_window"}, 0);
    }

    Result<void> convert_kda() {
        TRY(convert_mla());
        TRY(check_layer_types());
        set("attention.head_count_kv", by_layer(recurrent_words, 0, 1));
        TRY(copy("ssm.conv_kernel", {"linear_attn_config/short_conv_kernel_size", "linear_conv_kernel_dim"}));
        return copy("kda.head_dim", {"linear_attn_config/head_dim", "linear_head_dim"});
    }

    Result<void> convert_llama4() {
        if (!layer_types().empty()) TRY(check_layer_types());
        if (config().counts("no_rope_layers").size() != config().texts("no_rope_layers").size())
            return refuse(Code::incomplete_metadata, config().path(), "no_rope_layers must list whole numbers");
        // Despite its name, no_rope_layers has a one for each layer with RoPE, and those are the chunked ones.
        const auto is_chunked =
            layer_types().empty() ? config().counts("no_rope_layers") : by_layer("full_attention", 0, 1);
        if (!is_chunked.empty() && std::ranges::max(is_chunked) == 0) set("attention.sliding_window", std::uint64_t{0});
        return {};
    }

    Result<void> convert_mla() {
        const std::uint64_t rank = TRY(given({"kv_lora_rank"}));
        set("attention.head_count_kv", std::uint64_t{1});
        set("attention.key_length", rank + TRY(given({"qk_rope_head_dim"})));
        set("attention.value_length", rank);
        TRY(copy("attention.key_length_mla", {"qk_nope_head_dim"}));
        TRY(copy("attention.value_length_mla", {"v_head_dim"}));
        return {};
    }

    Result<void> convert_delta_net() {
        TRY(copy("full_attention_interval", {"full_attention_interval"}, 4));
        if (!layer_types().empty()) {
            TRY(check_layer_types());
            set("attention.recurrent_layers", by_layer(recurrent_words, 1, 0));
        }
        set("ssm.inner_size", TRY(given({"linear_value_head_dim"})) * TRY(given({"linear_num_value_heads"})));
        TRY(copy("ssm.conv_kernel", {"linear_conv_kernel_dim"}));
        TRY(copy("ssm.state_size", {"linear_key_head_dim"}));
        return copy("ssm.group_count", {"linear_num_key_heads"});
    }

    Result<void> convert_nemotron_h() {
        TRY(convert_mamba_hybrid());
        set("feed_forward_length", by_layer(feed_forward_words, 1, 0));
        return convert_ssm(TRY(given({"mamba_num_heads"})) * TRY(given({"mamba_head_dim"})));
    }

    Result<void> convert_expanded_mamba() {
        if (const auto stated = TRY(config().count({"mamba_d_ssm"}))) return convert_ssm(*stated);
        return convert_ssm(TRY(given({"mamba_expand"})) * hidden_);
    }

    Result<void> convert_ssm(std::uint64_t inner_size) {
        set("ssm.inner_size", inner_size);
        TRY(copy("ssm.conv_kernel", {"conv_kernel", "mamba_d_conv"}));
        TRY(copy("ssm.state_size", {"state_size", "ssm_state_size", "mamba_d_state"}));
        if (type().style == ConfigStyle::mamba) return {};
        return copy("ssm.group_count", {"n_groups", "mamba_n_groups"});
    }

    Result<void> convert_lfm2() {
        if (const auto attending = config().counts("full_attn_idxs"); layer_types().empty() && !attending.empty()) {
            for (std::uint64_t layer = 0; layer < std::min(layers(), limits::layers); ++layer)
                add_layer_type(std::ranges::count(attending, layer) > 0 ? "attention" : "conv");
        }
        TRY(convert_mixed_layers());
        return copy("shortconv.l_cache", {"conv_L_cache"});
    }

    Result<void> convert_mamba_hybrid() {
        if (std::ranges::count(by_layer(recurrent_words, 1, 0), 1) > 0) set("context_length", unbounded_context);
        return convert_mixed_layers();
    }

    Result<void> convert_mixed_layers() {
        TRY(check_layer_types());
        set("attention.head_count_kv", by_layer(attention_words, kv_heads_, 0));
        return {};
    }

    [[nodiscard]] Result<void> check_layer_types() const {
        TRY(check_count("layer_types", layer_types().size()));
        for (const std::string& type : layer_types()) {
            if (!has_word(attention_words, type) && !has_word(recurrent_words, type) &&
                !has_word(feed_forward_words, type))
                return refuse_unproven(config().path(), "no cache rule covers a layer of the type " + excerpt(type));
        }
        return {};
    }

    [[nodiscard]] std::string_view spelt(std::string_view in_config, std::string_view in_params) const {
        return config().is_params() ? in_params : in_config;
    }

    std::uint64_t hidden_ = 0;
    std::uint64_t kv_heads_ = 0;
    std::uint64_t head_length_ = 0;
};

// That halves a Gemma's window. Gemma 4's "vision" is only for an image's tokens, and leaves the window alone.
bool is_bidirectional(const ModelConfig& config, ConfigStyle style) {
    constexpr std::string_view key = "use_bidirectional_attention";
    if (!config.has(key) || config.says(key, "false")) return false;
    return style == ConfigStyle::gemma3 || (style == ConfigStyle::gemma4 && config.text(key) != "vision");
}

// Gemma 4's full layers have heads of their own. Nothing else that one layer may override is understood.
bool has_unknown_layer_overrides(const ModelConfig& config, ConfigStyle style) {
    if (!config.texts("per_layer_config").empty()) return true;
    const auto overrides = config.texts_in("per_layer_config", "");
    if (style != ConfigStyle::gemma4 || overrides.size() > limits::layers) return !overrides.empty();
    for (const auto& [layer, unused] : overrides) {
        for (const auto& [key, value] : config.texts_in("per_layer_config/" + layer, "")) {
            if (!has_word("head_dim num_key_value_heads intermediate_size", key)) return true;
        }
    }
    return false;
}

// Mistral's params.json names no type. The converter tells them apart by their keys.
Result<std::string> model_type_of_params(const ModelConfig& params) {
    for (const std::string_view key : {"dsa", "moe_args", "attention_chunk_size"}) {
        if (params.has(key)) return refuse_unproven(params.path(), fmt::format("no cache rule covers its {}", key));
    }
    return params.has("kv_lora_rank") ? "deepseek_v3" : "llama";
}

}  // namespace

Result<GgufMetadata> converted_config(const ModelConfig& config) {
    const std::string name = config.is_params() ? TRY(model_type_of_params(config)) : config.text("model_type");
    const ModelType* type = model_type_named(name);
    if (type == nullptr)
        return refuse_unproven(config.path(), "no cache rule is proven for the model_type " + excerpt(name));
    if (has_unknown_layer_overrides(config, type->style))
        return refuse_unproven(config.path(), "no cache rule covers its per_layer_config");
    if (is_bidirectional(config, type->style))
        return refuse_unproven(config.path(), "no cache rule covers bidirectional attention");
    return Converter(config, *type).convert();
}

}  // namespace loadproof::llama_cpp
