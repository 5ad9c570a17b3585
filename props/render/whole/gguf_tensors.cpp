#include <algorithm>

#include "case/paths.hpp"
#include "render/whole/gguf_sheet.hpp"

namespace loadproof::cases {
namespace {

// llama.cpp has these built into Gemma 3n.
constexpr std::uint64_t gemma3n_streams = 4;
constexpr std::uint64_t gemma3n_laurel_rank = 64;
constexpr std::uint64_t gemma3n_input_length = 256;

class WholeTensors : GgufSheet {
public:
    WholeTensors(std::vector<GgufTensor>& all, const Case& example)
        : GgufSheet{.tensors = &all,
                    .decoder = &*example.decoder,
                    .anatomy = &anatomy_of(example.decoder->architecture),
                    .widths = Widths::of(example)},
          example_(&example),
          family_(family_of(decoder->architecture)),
          embedding_(widths.embedding) {}

    void add_all(const AddExperts& add_experts) {
        add_ends();
        for (std::size_t block = 0; block < decoder->blocks.size(); ++block) {
            if (example_->has(DamageKind::block_without_tensors, block)) continue;
            prefix = joined("blk.", block, ".");
            add_mixer(block);
            add_feed_forward(block, add_experts);
            add_oddities(block);
        }
    }

private:
    using enum Anatomy::Part;

    [[nodiscard]] bool has(Anatomy::Part part) const { return anatomy->has(part); }

    [[nodiscard]] bool is_mtp(std::size_t block) const {
        return has(mtp_blocks) && block + decoder->tail >= decoder->blocks.size();
    }

    // Zero where a block has no input of its own.
    [[nodiscard]] std::uint64_t input_length() const {
        if (is("gemma3n")) return gemma3n_input_length;
        return is("gemma4") && widths.experts == 0 ? widths.small_rank : 0;
    }

    void add_norm(std::string_view name) const {
        exact(name, {embedding_});
        if (has(norm_biases)) exact(joined(name.substr(0, name.find('.')), ".bias"), {embedding_});
    }

    void add_ends() const {
        const bool is_lfm2 = family_->recurrence == Recurrence::convolution;
        matrix("token_embd", {embedding_, widths.vocabulary});
        if (has(embedding_norm) || is_lfm2) add_norm("token_embd_norm.weight");
        if (has(positions)) exact("position_embd.weight", {embedding_, decoder->trained_context});
        if (!anatomy->norms.empty() && !is_lfm2) add_norm("output_norm.weight");
        if (!decoder->body->is_tied) linear("output", embedding_, widths.vocabulary, has(output_bias));
        if (is("gemma3n")) {
            for (const char* name : {"altup_proj", "altup_unembd_proj"})
                matrix(name, {embedding_, embedding_, gemma3n_streams - 1});
        }
        const auto is_full = [](const Block& block) { return block.mixer == Mixer::attention; };
        if (is("gemma4") && std::ranges::any_of(decoder->blocks, is_full))
            exact("rope_freqs.weight", {decoder->key_length.value_or(decoder->head_size) / 2});
        if (input_length() == 0) return;
        matrix("per_layer_token_embd", {input_length() * decoder->blocks.size(), widths.vocabulary});
        linear("per_layer_model_proj", embedding_, input_length() * decoder->blocks.size());
        norm("per_layer_proj_norm", {input_length()});
    }

    void add_mixer(std::size_t block) const {
        for (const std::string_view name : steps_of(anatomy->norms, ' ')) add_norm(name);
        const Mixer mixer = is_mtp(block) ? Mixer::attention : true_mixer(*decoder, block);
        if (mixer == Mixer::recurrent || family_->has(both_in_each)) add_recurrent_mixer(*this);
        if (mixer == Mixer::recurrent || mixer == Mixer::feed_forward) return;
        family_->has(low_rank) ? add_low_rank_attention() : add_attention(block);
    }

    void add_attention(std::size_t block) const {
        // This one's cache follows each block's heads, and its tensors the first block's.
        const auto [kv_heads, key, value] = heads_in(*decoder, is("llama-embed") ? 0 : block);
        const std::uint64_t queries = key * widths.heads;
        const bool has_keys = !is("gemma4") || !shares_its_cache(*decoder, block);
        if (has(fused_qkv) || is("cogvlm")) {
            linear("attn_qkv", embedding_, is("qwen") ? 3 * queries : queries + ((key + value) * kv_heads),
                   has(qkv_biases));
        } else {
            linear("attn_q", embedding_, has(gated_queries) ? 2 * queries : queries, has(qkv_biases));
            if (has_keys) linear("attn_k", embedding_, key * kv_heads, has(qkv_biases));
            if (has_keys) linear("attn_v", embedding_, value * kv_heads, has(qkv_biases));
        }
        linear("attn_output", value * widths.heads, embedding_, has(attention_output_bias));
        if (is("afmoe")) linear("attn_gate", embedding_, queries);
        if (is("gpt-oss")) exact("attn_sinks.weight", {widths.heads});

        const bool is_command_r_plus = is("command-r") && decoder->blocks.size() >= 64;
        const auto add_norm_of = [&, length = key](std::string_view name, std::uint64_t heads) {
            if (has(head_norm)) norm(name, {length});
            if (has(norm_for_each_head) || is_command_r_plus) norm(name, {length, heads});
            if (has(norm_over_heads)) norm(name, {length * heads});
        };
        add_norm_of("attn_q_norm", widths.heads);
        if (has_keys) add_norm_of("attn_k_norm", kv_heads);
    }

    void add_low_rank_attention() const {
        const std::uint64_t queries = widths.heads * (widths.unrotated + widths.rotated);
        if (widths.query_rank == 0) {
            linear("attn_q", embedding_, queries);
        } else {
            linear("attn_q_a", embedding_, widths.query_rank);
            norm("attn_q_a_norm", {widths.query_rank});
            linear("attn_q_b", widths.query_rank, queries);
        }
        linear("attn_kv_a_mqa", embedding_, widths.kv_rank + widths.rotated);
        norm("attn_kv_a_norm", {widths.kv_rank});
        if (decoder->mla) {
            matrix("attn_k_b", {widths.unrotated, widths.kv_rank, widths.heads});
            matrix("attn_v_b", {widths.kv_rank, decoder->head_size, widths.heads});
        } else {
            linear("attn_kv_b", widths.kv_rank, widths.heads * (widths.unrotated + decoder->head_size));
        }
        linear("attn_output", embedding_, embedding_);
        if (!decoder->indexer_length) return;
        for (const char* name : {"indexer.k_norm.weight", "indexer.k_norm.bias"})
            exact(name, {*decoder->indexer_length});
        linear("indexer.proj", embedding_, widths.indexer_heads);
        linear("indexer.attn_k", embedding_, *decoder->indexer_length);
        linear("indexer.attn_q_b", widths.query_rank, widths.indexer_heads * *decoder->indexer_length);
    }

    void add_network(std::string_view start, std::string_view end, std::uint64_t width) const {
        const bool has_biases = has(feed_forward_biases);
        if (!has(no_gate) && !has(fused_gate)) linear(joined(start, "gate", end), embedding_, width, has_biases);
        linear(joined(start, "up", end), embedding_, has(fused_gate) ? 2 * width : width, has_biases);
        linear(joined(start, "down", end), width, embedding_, has_biases);
    }

    void add_feed_forward(std::size_t block, const AddExperts& add_experts) const {
        if (family_->has(never_attends) && !is("arwkv7")) return;
        if (family_->has(lists_feed_forward) && decoder->blocks[block].mixer != Mixer::feed_forward) return;
        const bool is_dense = example_->geometry()->layers[block].is_dense();
        if (is_dense || is("gemma4"))
            add_network("ffn_", "", is("qwen") ? widths.feed_forward / 2 : widths.feed_forward);
        if (is_dense) return;

        exact("ffn_gate_inp.weight", {embedding_, widths.experts});
        if (has(router_bias)) exact("exp_probs_b.bias", {widths.experts});
        add_experts(block);
        if (has(shared_expert)) add_network("ffn_", "_shexp", widths.expert);
        if (has(gated_shared_expert)) exact("ffn_gate_inp_shexp.weight", {embedding_});
        add_oddities_of_experts();
    }

    void add_oddities_of_experts() const {
        if (is("arctic")) add_network("ffn_", "", embedding_);
        if (is("gpt-oss")) {
            exact("ffn_gate_inp.bias", {widths.experts});
            for (const char* name : {"ffn_gate_exps.bias", "ffn_up_exps.bias"})
                exact(name, {widths.expert, widths.experts});
            exact("ffn_down_exps.bias", {embedding_, widths.experts});
        }
        if (is("grovemoe")) {
            for (const char* name : {"ffn_gate_chexps", "ffn_up_chexps"})
                matrix(name, {embedding_, widths.small_rank, widths.experts});
            matrix("ffn_down_chexps", {widths.small_rank, embedding_, widths.experts});
        }
        if (is("gemma4")) {
            exact("ffn_gate_inp.scale", {embedding_});
            for (const char* name : {"pre_ffw_norm_2", "post_ffw_norm_1", "post_ffw_norm_2"}) norm(name, {embedding_});
        }
    }

    void add_oddities(std::size_t block) const {
        if (is("bitnet")) norm("ffn_sub_norm", {widths.feed_forward});
        if (is("cogvlm")) {
            linear("vis_attn_qkv", embedding_, 3 * embedding_);
            linear("vis_attn_output", embedding_, embedding_);
            add_network("vis_", "", widths.feed_forward);
        }
        if (input_length() > 0) {
            linear("inp_gate", embedding_, input_length());
            linear("proj", input_length(), embedding_);
            norm("post_norm", {embedding_});
        }
        if (is("gemma3n")) add_streams_of_gemma3n();
        if (!is_mtp(block)) return;
        linear("nextn.eh_proj", 2 * embedding_, embedding_);
        for (const char* name : {"nextn.enorm", "nextn.hnorm"}) norm(name, {embedding_});
        if (is("bailingmoe2") || is("mimo2")) norm("layer_output_norm", {embedding_});
    }

    void add_streams_of_gemma3n() const {
        exact("altup_correct_coef.weight", {gemma3n_streams, gemma3n_streams});
        exact("altup_predict_coef.weight", {gemma3n_streams, gemma3n_streams * gemma3n_streams});
        exact("altup_router.weight", {embedding_, gemma3n_streams});
        linear("laurel_l", embedding_, gemma3n_laurel_rank);
        linear("laurel_r", gemma3n_laurel_rank, embedding_);
        for (const char* name : {"altup_correct_scale", "altup_router_norm", "laurel_post_norm"})
            norm(name, {embedding_});
    }

    const Case* example_;
    const Family* family_;
    std::uint64_t embedding_;
};

}  // namespace

void add_whole_tensors(std::vector<GgufTensor>& tensors, const Case& example, const AddExperts& add_experts) {
    WholeTensors(tensors, example).add_all(add_experts);
}

}  // namespace loadproof::cases
