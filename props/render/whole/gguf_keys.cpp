#include <algorithm>
#include <array>
#include <bit>

#include "case/model_facts.hpp"
#include "case/paths.hpp"
#include "render/json_text.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

class WholeKeys {
public:
    WholeKeys(GgufWriter& writer, const Case& example)
        : writer_(&writer),
          example_(&example),
          decoder_(&*example.decoder),
          anatomy_(&anatomy_of(decoder_->architecture)),
          widths_(Widths::of(example)) {}

    void write() const {
        writer_->text("general.type", "model");
        count("vocab_size", widths_.vocabulary);
        fraction(own(anatomy_->has(Anatomy::layer_norms) ? "attention.layer_norm_epsilon"
                                                         : "attention.layer_norm_rms_epsilon"),
                 1e-5F);
        for (const std::string_view key : steps_of(anatomy_->factors, ' '))
            fraction(own(key), key.ends_with("epsilon") ? 1e-5F : 1);
        if (anatomy_->has(Anatomy::rope_sections)) write_rope_sections();
        if (widths_.experts > 0) write_experts();
        write_oddities();
        if (decoder_->body->has_tokenizer) return write_tokenizer_keys(*writer_, widths_.vocabulary);
        writer_->text("tokenizer.ggml.model", "none");
    }

private:
    [[nodiscard]] std::string own(std::string_view key) const {
        return joined(decoder_->named_architecture(), ".", key);
    }
    [[nodiscard]] bool is(std::string_view architecture) const { return decoder_->architecture == architecture; }
    void count(std::string_view key, std::uint64_t value) const { writer_->count(own(key), value); }
    void fraction(std::string_view key, float value) const {
        writer_->number(key, GgufWriter::f32, std::bit_cast<std::uint32_t>(value));
    }

    // Time, height and width share half of a head between them.
    void write_rope_sections() const {
        const std::uint64_t half = heads_in(*decoder_, 0).key / 2;
        const std::array<std::uint64_t, 4> sections{half - (2 * (half / 3)), half / 3, half / 3, 0};
        writer_->numbers(own("rope.dimension_sections"), GgufWriter::i32, sections);
    }

    void write_experts() const {
        constexpr std::uint64_t softmax = 1;
        constexpr std::uint64_t sigmoid = 2;
        // llama.cpp limits a graph by its count of tensors, and aborts on these two with many experts in use.
        const std::uint64_t most_used = is("dbrx") || is("grovemoe") ? 2 : 8;
        count("expert_used_count", std::clamp<std::uint64_t>(widths_.experts / 4, 1, most_used));
        count("expert_gating_func", anatomy_->has(Anatomy::router_bias) ? sigmoid : softmax);
        if (anatomy_->has(Anatomy::shared_expert)) {
            count("expert_shared_count", 1);
            count("expert_shared_feed_forward_length", widths_.expert);
        }
        if (is("llama4")) count("interleave_moe_layer_step", leading_dense_layers(*example_->geometry()) + 1);
        if (is("ernie4_5-moe")) count("interleave_moe_layer_step", 1);
        if (!is("grovemoe")) return;
        count("experts_per_group", 1);
        count("expert_chunk_feed_forward_length", widths_.small_rank);
    }

    void write_oddities() const {
        const Family& family = *family_of(decoder_->architecture);
        if (family.has(low_rank) && widths_.query_rank > 0) count("attention.q_lora_rank", widths_.query_rank);
        if (decoder_->indexer_length) {
            count("attention.indexer.head_count", widths_.indexer_heads);
            count("attention.indexer.top_k", 2048);
        }
        if (family.recurrence == Recurrence::rwkv) {
            constexpr std::string_view of_rwkv7 =
                "attention.decay_lora_rank attention.iclr_lora_rank attention.gate_lora_rank "
                "attention.value_residual_mix_lora_rank";
            for (const std::string_view key :
                 steps_of(is("rwkv6") ? "time_mix_extra_dim time_decay_extra_dim" : of_rwkv7, ' '))
                count(key, widths_.small_rank);
        }
        if (is("gemma4")) count("embedding_length_per_layer_input", widths_.experts == 0 ? widths_.small_rank : 0);
        if (is("gptneox")) writer_->number(own("use_parallel_residual"), GgufWriter::boolean, 1);
        if (!is("apertus")) return;
        for (const char* key : {"xielu.alpha_n", "xielu.alpha_p", "xielu.beta", "xielu.eps"}) fraction(key, 0.5F);
    }

    GgufWriter* writer_;
    const Case* example_;
    const Decoder* decoder_;
    const Anatomy* anatomy_;
    Widths widths_;
};

}  // namespace

void write_whole_keys(GgufWriter& writer, const Case& example) { WholeKeys(writer, example).write(); }

}  // namespace loadproof::cases
