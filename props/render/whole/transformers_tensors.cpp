#include <algorithm>

#include <fmt/format.h>

#include "case/model_facts.hpp"
#include "case/paths.hpp"
#include "render/json_text.hpp"
#include "render/render_safetensors.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

bool has_a_backbone(const Decoder& decoder) {
    return outline_of(decoder.architecture)->has_any(never_attends | lists_feed_forward);
}

std::string root_of(const Case& example) {
    if (config_type_of(example).has(ConfigType::has_no_head)) return "";
    if (config_type_of(example).has(ConfigType::wraps_its_text)) return "model.language_model.";
    return has_a_backbone(*example.decoder) ? "backbone." : "model.";
}

class TransformersTensors {
public:
    explicit TransformersTensors(const Case& example)
        : example_(&example),
          decoder_(&*example.decoder),
          type_(&config_type_of(example)),
          outline_(outline_of(decoder_->architecture)),
          widths_(Widths::of(example)),
          embedding_(widths_.embedding) {}

    std::vector<Tensor> all() && {
        add_ends();
        if (has(has_a_tower)) add_tower();
        if (has(wraps_its_text)) add_qwen3_tower();
        for (std::size_t layer = 0; layer < decoder_->blocks.size(); ++layer)
            add_layer(layer, true_mixer(*decoder_, layer));
        if (decoder_->body->has_mtp) add_mtp_layer();
        return std::move(tensors_);
    }

private:
    using enum ConfigType::Part;
    using Shape = std::vector<std::uint64_t>;

    [[nodiscard]] bool has(ConfigType::Part part) const { return type_->has(part); }
    [[nodiscard]] bool is(std::string_view architecture) const { return decoder_->architecture == architecture; }
    [[nodiscard]] bool is_lfm2() const { return outline_->recurrence == Recurrence::convolution; }
    [[nodiscard]] bool has_inputs_by_layer() const { return is("gemma3n") || type_->name == "gemma4_text"; }

    void add(std::string_view name, Shape shape) {
        tensors_.push_back({.name = joined(prefix_, name), .dtype = "BF16", .shape = std::move(shape)});
    }

    void linear(std::string_view name, std::uint64_t from, std::uint64_t to, bool has_a_bias = false) {
        add(joined(name, ".weight"), {to, from});
        if (has_a_bias) add(joined(name, ".bias"), {to});
    }

    void norm(std::string_view name, std::uint64_t length, bool has_a_bias = false) {
        add(joined(name, ".weight"), {length});
        if (has_a_bias || is("starcoder2")) add(joined(name, ".bias"), {length});
    }

    void add_ends() {
        if (!decoder_->body->is_tied) linear("lm_head", embedding_, widths_.vocabulary);
        prefix_ = root_of(*example_);
        linear(has_a_backbone(*decoder_) ? "embeddings" : "embed_tokens", embedding_, widths_.vocabulary);
        std::string_view last_norm = has_a_backbone(*decoder_) ? "norm_f" : "norm";
        if (is_lfm2()) last_norm = "embedding_norm";
        if (is("falcon-h1")) last_norm = "final_layernorm";
        norm(last_norm, embedding_);
        if (!has_inputs_by_layer()) return;
        const std::uint64_t of_all_layers = widths_.small_rank * decoder_->blocks.size();
        linear("embed_tokens_per_layer", of_all_layers, widths_.vocabulary);
        linear("per_layer_model_projection", embedding_, of_all_layers);
        norm("per_layer_projection_norm", widths_.small_rank);
        for (std::size_t stream = 0; is("gemma3n") && stream < 3; ++stream) {
            linear(joined("altup_projections.", stream), embedding_, embedding_);
            linear(joined("altup_unembed_projections.", stream), embedding_, embedding_);
        }
    }

    // One block, as narrow as the small rank. It merges two by two patches of two frames of 14 by 14 pixels.
    void add_tower() {
        const std::uint64_t width = widths_.small_rank;
        const bool is_first_version = type_->name == "qwen2_vl";
        prefix_ = "visual.";
        add("patch_embed.proj.weight", {width, 3, 2, 14, 14});
        for (const char* name : {"blocks.0.norm1", "blocks.0.norm2", "merger.ln_q"})
            norm(name, width, is_first_version);
        linear("blocks.0.attn.qkv", width, 3 * width, true);
        linear("blocks.0.attn.proj", width, width, true);
        for (const std::string_view name : steps_of(is_first_version ? "fc1 fc2" : "gate_proj up_proj down_proj", ' '))
            linear(joined("blocks.0.mlp.", name), width, width, true);
        linear("merger.mlp.0", 4 * width, 4 * width, true);
        linear("merger.mlp.2", 4 * width, embedding_, true);
    }

    void add_qwen3_tower() {
        const std::uint64_t width = qwen3_tower_width;
        prefix_ = "model.visual.";
        add("patch_embed.proj.weight", {width, 3, 2, 16, 16});
        add("patch_embed.proj.bias", {width});
        linear("pos_embed", width, 2304);
        for (const char* name : {"blocks.0.norm1", "blocks.0.norm2", "merger.norm"}) norm(name, width, true);
        linear("blocks.0.attn.qkv", width, 3 * width, true);
        for (const char* name : {"attn.proj", "mlp.linear_fc1", "mlp.linear_fc2"})
            linear(joined("blocks.0.", name), width, width, true);
        linear("merger.linear_fc1", 4 * width, 4 * width, true);
        linear("merger.linear_fc2", 4 * width, embedding_, true);
    }

    void add_layer(std::size_t layer, Mixer mixer) {
        prefix_ = layer_prefix(*example_, layer);
        for (const std::string_view name : steps_of(type_->norms, ' ')) norm(name, embedding_);
        if (mixer == Mixer::recurrent || outline_->has(both_in_each)) add_recurrent_mixer();
        if (mixer <= Mixer::sliding) decoder_->mla ? add_latent_attention() : add_attention(layer);
        if (!has_a_backbone(*decoder_) || mixer == Mixer::feed_forward) add_feed_forward(layer);
        if (is("gemma4")) add("layer_scalar", {1});
        if (has_inputs_by_layer()) add_input_of_a_layer();
    }

    void add_mtp_layer() {
        add_layer(decoder_->blocks.size(), Mixer::attention);
        const bool is_named = has(named_mtp);
        if (is_named) prefix_ = "mtp.";
        linear(is_named ? "fc" : "eh_proj", 2 * embedding_, embedding_);
        for (const std::string_view name :
             steps_of(is_named ? "pre_fc_norm_embedding pre_fc_norm_hidden norm" : "enorm hnorm shared_head.norm", ' '))
            norm(name, embedding_);
    }

    void add_attention(std::size_t layer) {
        const std::string start = has_a_backbone(*decoder_) ? "mixer." : "self_attn.";
        const auto [kv_heads, key, value] = heads_in(*decoder_, layer);
        const std::uint64_t queries = key * widths_.heads;
        const bool has_biases = has(qkv_biases) || decoder_->body->has_attention_bias;
        const bool has_keys = !shares_its_cache(*decoder_, layer);
        if (has(fused_qkv)) {
            linear(start + "qkv_proj", embedding_, queries + (2 * key * kv_heads));
        } else {
            linear(start + "q_proj", embedding_, has(gated_queries) ? 2 * queries : queries, has_biases);
            if (has_keys) linear(start + "k_proj", embedding_, key * kv_heads, has_biases);
            if (has_keys) linear(start + "v_proj", embedding_, key * kv_heads, has_biases);
        }
        linear(start + (is_lfm2() ? "out_proj" : "o_proj"), queries, embedding_,
               has(attention_output_bias) || decoder_->body->has_attention_bias);
        if (is("gpt-oss")) add(start + "sinks", {widths_.heads});
        if (!has(head_norm) && !has(norm_over_heads)) return;
        norm(start + (is_lfm2() ? "q_layernorm" : "q_norm"), has(head_norm) ? key : queries);
        if (has_keys) norm(start + (is_lfm2() ? "k_layernorm" : "k_norm"), has(head_norm) ? key : key * kv_heads);
    }

    void add_latent_attention() {
        linear("self_attn.q_a_proj", embedding_, widths_.query_rank);
        norm("self_attn.q_a_layernorm", widths_.query_rank);
        linear("self_attn.q_b_proj", widths_.query_rank, widths_.heads * (widths_.unrotated + widths_.rotated));
        linear("self_attn.kv_a_proj_with_mqa", embedding_, widths_.kv_rank + widths_.rotated);
        norm("self_attn.kv_a_layernorm", widths_.kv_rank);
        linear("self_attn.kv_b_proj", widths_.kv_rank, widths_.heads * (widths_.unrotated + decoder_->head_size));
        linear("self_attn.o_proj", embedding_, embedding_);
        if (!decoder_->indexer_length) return;
        linear("self_attn.indexer.wq_b", widths_.query_rank, widths_.indexer_heads * *decoder_->indexer_length);
        linear("self_attn.indexer.wk", embedding_, *decoder_->indexer_length);
        norm("self_attn.indexer.k_norm", *decoder_->indexer_length, true);
        linear("self_attn.indexer.weights_proj", embedding_, widths_.indexer_heads);
    }

    void add_recurrent_mixer() {
        if (outline_->recurrence == Recurrence::delta_net) return add_delta_net();
        if (!is_lfm2()) return add_mamba();
        add("conv.conv.weight", {embedding_, 1, decoder_->conv_kernel});
        linear("conv.in_proj", embedding_, 3 * embedding_);
        linear("conv.out_proj", embedding_, embedding_);
    }

    void add_mamba() {
        const std::string start = has_a_backbone(*decoder_) ? "mixer." : "mamba.";
        add(start + "conv1d.weight", {widths_.convolved, 1, decoder_->conv_kernel});
        add(start + "conv1d.bias", {widths_.convolved});
        linear(start + "out_proj", widths_.inner, embedding_);
        if (outline_->recurrence == Recurrence::mamba) {
            linear(start + "in_proj", embedding_, 2 * widths_.inner);
            linear(start + "x_proj", widths_.inner, widths_.heads + (2 * decoder_->state_size));
            linear(start + "dt_proj", widths_.heads, widths_.inner, true);
            add(start + "A_log", {widths_.inner, decoder_->state_size});
            return add(start + "D", {widths_.inner});
        }
        linear(start + "in_proj", embedding_, widths_.inner + widths_.convolved + widths_.heads);
        for (const char* name : {"A_log", "D", "dt_bias"}) add(start + name, {widths_.heads});
        if (!is("falcon-h1")) norm(start + "norm", widths_.inner);
    }

    void add_delta_net() {
        if (is("qwen3next")) {
            linear("linear_attn.in_proj_qkvz", embedding_, widths_.convolved + widths_.inner);
            linear("linear_attn.in_proj_ba", embedding_, 2 * widths_.heads);
        } else {
            linear("linear_attn.in_proj_qkv", embedding_, widths_.convolved);
            linear("linear_attn.in_proj_z", embedding_, widths_.inner);
            for (const char* name : {"linear_attn.in_proj_a", "linear_attn.in_proj_b"})
                linear(name, embedding_, widths_.heads);
        }
        add("linear_attn.conv1d.weight", {widths_.convolved, 1, decoder_->conv_kernel});
        for (const char* name : {"linear_attn.A_log", "linear_attn.dt_bias"}) add(name, {widths_.heads});
        norm("linear_attn.norm", decoder_->state_size);
        linear("linear_attn.out_proj", widths_.inner, embedding_);
    }

    void add_network(const std::string& start, std::uint64_t width) {
        if (is("starcoder2")) {
            linear(start + "c_fc", embedding_, width, true);
            return linear(start + "c_proj", width, embedding_, true);
        }
        if (has(fused_gate)) {
            linear(start + "gate_up_proj", embedding_, 2 * width);
        } else {
            if (!has_a_backbone(*decoder_)) linear(start + (is_lfm2() ? "w1" : "gate_proj"), embedding_, width);
            linear(start + (is_lfm2() ? "w3" : "up_proj"), embedding_, width);
        }
        linear(start + (is_lfm2() ? "w2" : "down_proj"), width, embedding_);
    }

    void add_feed_forward(std::size_t layer) {
        const std::string block = joined(type_->block, ".");
        const StoredExperts* experts = example_->stored_experts();
        if (experts == nullptr || layer < experts->leading_dense) return add_network(block, widths_.feed_forward);

        linear(joined(block, type_->router), embedding_, widths_.experts);
        if (!type_->router_bias.empty())
            add(joined(block, type_->router_bias),
                is("ernie4_5-moe") ? Shape{1, widths_.experts} : Shape{widths_.experts});
        if (!type_->shared_expert.empty()) add_network(joined(block, type_->shared_expert, "."), widths_.expert);
        if (type_->shared_expert == "shared_expert" && !is("llama4"))
            linear(block + "shared_expert_gate", embedding_, 1);
        add_experts(layer);
    }

    void add_experts(std::size_t layer) {
        if (type_->experts != ExpertStyle::linear) {
            std::ranges::move(expert_tensors(*example_, layer), std::back_inserter(tensors_));
        } else {
            add("block_sparse_moe.input_linear.weight", {widths_.experts, 2 * widths_.expert, embedding_});
            add("block_sparse_moe.output_linear.weight", {widths_.experts, embedding_, widths_.expert});
        }
        if (is("gpt-oss")) {
            add("mlp.experts.gate_up_proj_bias", {widths_.experts, 2 * widths_.expert});
            add("mlp.experts.down_proj_bias", {widths_.experts, embedding_});
        }
        if (!is("granitehybrid")) return;
        linear("shared_mlp.input_linear", embedding_, 2 * widths_.expert);
        linear("shared_mlp.output_linear", widths_.expert, embedding_);
    }

    void add_input_of_a_layer() {
        linear("per_layer_input_gate", embedding_, widths_.small_rank);
        linear("per_layer_projection", widths_.small_rank, embedding_);
        norm("post_per_layer_input_norm", embedding_);
        if (!is("gemma3n")) return;
        constexpr std::uint64_t streams = 4;
        add("altup.correct_output_scale", {embedding_});
        linear("altup.correction_coefs", streams, streams);
        linear("altup.prediction_coefs", streams, streams * streams);
        linear("altup.modality_router", embedding_, streams);
        linear("laurel.linear_left", embedding_, widths_.small_rank);
        linear("laurel.linear_right", widths_.small_rank, embedding_);
        for (const char* name : {"altup.router_norm", "laurel.post_laurel_norm"}) norm(name, embedding_);
    }

    const Case* example_;
    const Decoder* decoder_;
    const ConfigType* type_;
    const Outline* outline_;
    Widths widths_;
    std::uint64_t embedding_;
    std::string prefix_;
    std::vector<Tensor> tensors_;
};

}  // namespace

std::string layer_prefix(const Case& example, std::size_t layer) {
    const bool is_named_mtp =
        layer == example.decoder->blocks.size() && config_type_of(example).has(ConfigType::named_mtp);
    return is_named_mtp ? "mtp.layers.0." : joined(root_of(example), "layers.", layer, ".");
}

SafetensorsModel with_whole_tensors(const Case& example) {
    SafetensorsModel model = *example.safetensors();
    std::vector<Tensor> tensors = as_served(TransformersTensors(example).all(), *example.body());
    for (std::size_t i = 0; i < tensors.size(); ++i)
        model.shards[i * model.shards.size() / tensors.size()].tensors.push_back(std::move(tensors[i]));
    return model;
}

}  // namespace loadproof::cases
