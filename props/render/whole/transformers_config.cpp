#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "render/render_gguf.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

class WholeConfig {
public:
    explicit WholeConfig(const Case& example)
        : example_(&example),
          decoder_(&*example.decoder),
          type_(&config_type_of(example)),
          outline_(outline_of(decoder_->architecture)),
          widths_(Widths::of(example)) {}

    std::string text() && {
        for (const auto& [name, value] : cache_fields_of(*decoder_)) set(name, value);
        add_usual_fields();
        if (type_->has(ConfigType::lists_layers)) add_layer_types();
        if (widths_.experts > 0) add_experts();
        if (outline_->recurrence != Recurrence::none) add_state();
        add_oddities();
        add_damage();
        add_rope();
        if (type_->has(ConfigType::wraps_its_text)) wrap_the_text();
        if (decoder_->body->quantisation != Quantisation::none)
            set("quantization_config", quantization_config(*example_));
        return fields_text() + (example_->has(DamageKind::config_cut_short) ? "" : "}\n");
    }

private:
    [[nodiscard]] bool is(std::string_view architecture) const { return decoder_->architecture == architecture; }

    template <class Value>
    void set(std::string_view name, const Value& value) {
        fields_[name] = fmt::to_string(value);
    }

    template <class WordOf>
    void set_by_layer(std::string_view name, const WordOf& word_of) {
        std::vector<std::string_view> words;
        words.reserve(decoder_->blocks.size());
        for (std::size_t layer = 0; layer < decoder_->blocks.size(); ++layer) words.emplace_back(word_of(layer));
        set(name, fmt::format(R"(["{}"])", fmt::join(words, R"(", ")")));
    }

    // Without its closing brace.
    [[nodiscard]] std::string fields_text() const {
        std::vector<std::string> lines;
        lines.reserve(fields_.size());
        for (const auto& [name, value] : fields_) lines.push_back(fmt::format("  \"{}\": {}", name, value));
        return fmt::format("{{\n{}\n", fmt::join(lines, ",\n"));
    }

    void wrap_the_text() {
        auto outer = fields_;
        std::erase_if(outer, [](const auto& field) {
            return field.first != "model_type" && field.first != "architectures" &&
                   field.first != "tie_word_embeddings";
        });
        fields_.erase("architectures");
        set("model_type", fmt::format(R"("{}_text")", type_->name));
        outer["text_config"] = fields_text() + '}';
        fields_ = std::move(outer);
        set("vision_config",
            fmt::format(R"({{"depth": 1, "num_heads": 16, "hidden_size": {0}, "intermediate_size": {0}, )"
                        R"("patch_size": 16, "temporal_patch_size": 2, "spatial_merge_size": 2, )"
                        R"("num_position_embeddings": 2304, "out_hidden_size": {1}}})",
                        qwen3_tower_width, widths_.embedding));
    }

    void add_rope() {
        if (type_->has(ConfigType::wraps_its_text))
            return set("rope_parameters",
                       R"({"rope_type": "default", "rope_theta": 1e7, "partial_rotary_factor": 0.25, )"
                       R"("mrope_section": [11, 11, 10], "mrope_interleaved": true})");
        if (decoder_->body->rope == RopeScaling::none) return;
        constexpr std::array kinds{"", R"("linear")", R"("dynamic")", R"("yarn", "beta_fast": 32.0, "beta_slow": 1.0)",
                                   R"("llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0)"};
        set("rope_scaling",
            fmt::format(R"({{"rope_type": {}, "factor": 4.0, "original_max_position_embeddings": {}}})",
                        kinds.at(std::to_underlying(decoder_->body->rope)), decoder_->trained_context / 4));
    }

    void add_usual_fields() {
        set("model_type", fmt::format(R"("{}")", type_->name));
        set("architectures", fmt::format(R"(["{}"])", type_->class_name));
        set("dtype", std::array{R"("bfloat16")", R"("float16")", R"("float32")"}.at(
                         std::to_underlying(decoder_->body->precision)));
        if (decoder_->body->has_attention_bias) set("attention_bias", true);
        if (type_->name == "deepseek_v3") set("topk_method", R"("noaux_tc")");
        set("vocab_size", widths_.vocabulary);
        set("intermediate_size", widths_.feed_forward);
        set("tie_word_embeddings", decoder_->body->is_tied);
        set("pad_token_id", 0);
        set("bos_token_id", 1);
        set("eos_token_id", 2);
        if (type_->may_have_mtp())
            set(type_->has(ConfigType::named_mtp) ? "mtp_num_hidden_layers" : "num_nextn_predict_layers",
                decoder_->body->has_mtp ? 1 : 0);
    }

    void add_layer_types() {
        set_by_layer(outline_->has(lists_feed_forward) ? "layers_block_type" : "layer_types",
                     [this](std::size_t layer) {
                         switch (true_mixer(*decoder_, layer)) {
                             case Mixer::sliding: return is("llama4") ? "chunked_attention" : "sliding_attention";
                             case Mixer::recurrent:
                                 return outline_->recurrence == Recurrence::convolution ? "conv" : "linear_attention";
                             case Mixer::feed_forward: return widths_.experts > 0 ? "moe" : "mlp";
                             case Mixer::attention: break;
                         }
                         return "full_attention";
                     });
    }

    [[nodiscard]] std::string_view name_of_the_count_of_experts() const {
        if (is("ernie4_5-moe")) return "moe_num_experts";
        if (type_->shared_expert == "shared_experts") return "n_routed_experts";
        const bool is_qwens_way = type_->name.starts_with("qwen") || is("olmoe") || is("lfm2moe");
        return is_qwens_way ? "num_experts" : "num_local_experts";
    }

    void add_experts() {
        const std::string_view count = name_of_the_count_of_experts();
        const std::uint64_t dense_layers = example_->stored_experts()->leading_dense;
        set(count, widths_.experts + (example_->has(DamageKind::config_experts_wrong) ? 1 : 0));
        set(is("ernie4_5-moe") ? "moe_k" : "num_experts_per_tok", widths_.used_experts());
        set(count == "num_local_experts" || is("olmoe") ? "intermediate_size" : "moe_intermediate_size",
            widths_.expert);
        if (type_->name.starts_with("qwen") && !type_->shared_expert.empty())
            set("shared_expert_intermediate_size", widths_.expert);
        if (!is("nemotron_h") && !is("gemma4")) set("hidden_act", R"("silu")");
        if (is("granitehybrid")) set("shared_intermediate_size", widths_.expert);
        if (is("nemotron_h")) set("moe_shared_expert_intermediate_size", widths_.expert);
        if (is("lfm2moe")) set("num_dense_layers", dense_layers);
        if (is("ernie4_5-moe")) set("moe_layer_start_index", dense_layers);
        if (is("ernie4_5-moe")) set("moe_num_shared_experts", 1);
        if (count != "n_routed_experts") return;
        for (const char* name : {"n_shared_experts", "n_group", "topk_group"}) set(name, 1);
        if (type_->has(ConfigType::dense_first)) set("first_k_dense_replace", dense_layers);
        if (type_->name == "glm4_moe_lite" || is("glm-dsa"))
            set_by_layer("mlp_layer_types",
                         [dense_layers](std::size_t layer) { return layer < dense_layers ? "dense" : "sparse"; });
    }

    void add_state() {
        if (is("lfm2")) set("block_auto_adjust_ff_dim", false);
        if (is("nemotron_h")) set("mlp_hidden_act", R"("relu2")");
        if (outline_->recurrence > Recurrence::mamba2) return;
        const bool has_mambas_own_names = outline_->has_any(never_attends | lists_feed_forward);
        set(has_mambas_own_names ? "expand" : "mamba_expand", 2);
        if (is("mamba")) set("intermediate_size", widths_.inner);
        if (is("mamba")) set("time_step_rank", widths_.heads);
        if (is("mamba2")) fields_.erase("intermediate_size");
        if (is("mamba") || is("nemotron_h")) return;
        set(is("mamba2") ? "num_heads" : "mamba_n_heads", widths_.heads);
        set(is("mamba2") ? "head_dim" : "mamba_d_head", widths_.inner / widths_.heads);
    }

    void add_oddities() {
        if (decoder_->mla) {
            fields_.erase("head_dim");
            set("q_lora_rank", widths_.query_rank);
        }
        if (decoder_->indexer_length) set("index_head_dim", *decoder_->indexer_length);
        if (decoder_->indexer_length) set("index_n_heads", widths_.indexer_heads);
        if (is("gemma3n") || type_->name == "gemma4_text") {
            set("hidden_size_per_layer_input", widths_.small_rank);
            set("vocab_size_per_layer_input", widths_.vocabulary);
        }
        if (is("gemma3n")) set("laurel_rank", widths_.small_rank);
        if (is("gemma3n")) set("num_kv_shared_layers", decoder_->blocks.size() - 20);
        if (!type_->has(ConfigType::has_a_tower)) return;
        const std::string_view widths = type_->name == "qwen2_vl"
                                            ? R"("embed_dim": {0}, "mlp_ratio": 1, "hidden_size": {1})"
                                            : R"("hidden_size": {0}, "intermediate_size": {0}, "out_hidden_size": {1})";
        set("vision_config", fmt::format(R"({{"depth": 1, "num_heads": 1, {}}})",
                                         fmt::format(fmt::runtime(widths), widths_.small_rank, widths_.embedding)));
    }

    void add_damage() {
        if (example_->has(DamageKind::config_size_wrong)) set("hidden_size", widths_.embedding + 1);
        if (example_->has(DamageKind::config_size_infinite)) set("hidden_size", "Infinity");
    }

    const Case* example_;
    const Decoder* decoder_;
    const ConfigType* type_;
    const Outline* outline_;
    Widths widths_;
    std::map<std::string_view, std::string> fields_;
};

}  // namespace

std::string whole_config(const Case& example) { return WholeConfig(example).text(); }

}  // namespace loadproof::cases
