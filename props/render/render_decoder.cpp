#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "case/outline.hpp"
#include "case/whole_model.hpp"
#include "render/render_gguf.hpp"

namespace loadproof::cases {
namespace {

constexpr std::string_view draft_path = "extras/draft.gguf";
constexpr std::uint64_t feed_forward_length = 256;
constexpr std::uint64_t llama_vocabulary = 7;

class DecoderKeys {
public:
    DecoderKeys(GgufWriter& writer, const Decoder& decoder, std::uint64_t feed_forward,
                std::span<const std::string_view> taken)
        : writer_(&writer), decoder_(&decoder), feed_forward_(feed_forward), taken_(taken) {}

    void write() {
        const Decoder& it = *decoder_;
        const Outline* known = outline_of(it.architecture);
        const Outline unproven;
        const Outline& outline = known == nullptr ? unproven : *known;
        count("block_count", it.blocks.size());
        count("context_length", it.trained_context);
        count("embedding_length", it.embedding());
        if (!it.lacks_a_key || outline.recurrence != Recurrence::none)
            count("attention.head_count", it.wording == Wording::no_heads ? 0 : it.heads);
        write_blocks(outline);
        count("attention.key_length", it.key_length);
        count("attention.value_length", it.value_length);
        count("attention.key_length_swa", it.sliding_length);
        count("attention.value_length_swa", it.sliding_length);
        count("attention.sliding_window", it.window);
        count(outline.has(attends_by_period) ? "full_attention_interval" : "attention.sliding_window_pattern",
              it.period);
        if (it.tail > 0)
            count(outline.has(shares_tail) ? "attention.shared_kv_layers" : "nextn_predict_layers", it.tail);
        if (outline.has(low_rank)) write_low_rank();
        if (outline.recurrence != Recurrence::none) write_state(outline.recurrence);
        if (it.weight_types.empty() || it.body) return;
        count("vocab_size", llama_vocabulary);
        writer_->number(name_of("attention.layer_norm_rms_epsilon"), GgufWriter::f32,
                        std::bit_cast<std::uint32_t>(1e-5F));
        writer_->text("tokenizer.ggml.model", "none");
    }

private:
    void write_blocks(const Outline& outline) {
        std::vector<std::uint64_t> kv_heads;
        std::vector<std::uint64_t> widths;
        std::vector<std::uint64_t> slides;
        for (const auto& [mixer, heads] : decoder_->blocks) {
            kv_heads.push_back(mixer <= Mixer::sliding ? heads : 0);
            widths.push_back(!outline.has(lists_feed_forward) || mixer == Mixer::feed_forward ? feed_forward_ : 0);
            slides.push_back(mixer == Mixer::sliding ? 1 : 0);
        }
        // Where every head has its own, old converters leave the key out.
        const bool is_stated =
            std::ranges::count(kv_heads, decoder_->heads) < std::ssize(kv_heads) || kv_heads.size() % 2 == 0;
        if (is_stated && decoder_->wording != Wording::no_heads) one_or_each("attention.head_count_kv", kv_heads);
        one_or_each("feed_forward_length", widths);
        if (outline.has(lists_sliding))
            writer_->numbers(name_of("attention.sliding_window_pattern"), GgufWriter::boolean, slides);
        if (decoder_->lists_pattern) write_list(outline);
    }

    void write_list(const Outline& outline) {
        std::string_view key = "attention.sliding_window_pattern";
        if (outline.has(attends_by_period)) key = "attention.recurrent_layers";
        if (decoder_->indexer_length) key = "attention.indexer.types";
        // An MTP block has no indexer, and is not on their list.
        std::vector<std::uint64_t> is_listed(decoder_->blocks.size() - (decoder_->indexer_length ? decoder_->tail : 0));
        for (std::size_t layer = 0; layer < is_listed.size(); ++layer)
            is_listed[layer] = decoder_->lists(layer) ? 1 : 0;
        writer_->numbers(name_of(key), GgufWriter::boolean, is_listed);
    }

    void write_low_rank() {
        count("rope.dimension_count", decoder_->rotated_length);
        count("attention.indexer.key_length", decoder_->indexer_length);
        count("attention.kv_lora_rank", decoder_->mla ? decoder_->value_length : 64);
        if (!decoder_->mla) return;
        count("attention.key_length_mla", decoder_->head_size + decoder_->rotated_length);
        count("attention.value_length_mla", decoder_->value_head_size.value_or(decoder_->head_size));
    }

    void write_state(Recurrence recurrence) {
        const Decoder& it = *decoder_;
        const auto essential = [&](std::string_view key, std::uint64_t value) {
            if (!it.lacks_a_key) count(key, value);
        };
        if (recurrence == Recurrence::convolution) return essential("shortconv.l_cache", it.conv_kernel);
        if (recurrence == Recurrence::rwkv) {
            if (it.architecture == "arwkv7") count("token_shift_count", 1);
            return essential("wkv.head_size", it.head_size);
        }
        count("ssm.conv_kernel", it.conv_kernel);
        if (recurrence == Recurrence::kda) return essential("kda.head_dim", it.state_size);
        essential("ssm.state_size", it.state_size);
        count("ssm.inner_size", inner_size_of(it));
        count("ssm.time_step_rank", it.recurrent_heads());
        count("ssm.group_count", it.architecture == "plamo2" ? 0 : it.groups);
    }

    void one_or_each(std::string_view key, std::span<const std::uint64_t> values) {
        if (std::ranges::min(values) == std::ranges::max(values)) return count(key, values.front());
        if (!is_taken(key)) writer_->numbers(name_of(key), GgufWriter::i32, values);
    }

    void count(std::string_view key, std::optional<std::uint64_t> value) {
        if (value && !is_taken(key)) writer_->count(name_of(key), *value);
    }

    [[nodiscard]] bool is_taken(std::string_view key) const { return std::ranges::count(taken_, key) > 0; }

    [[nodiscard]] std::string name_of(std::string_view key) const {
        return fmt::format("{}.{}", decoder_->named_architecture(), key);
    }

    GgufWriter* writer_;
    const Decoder* decoder_;
    std::uint64_t feed_forward_;
    std::span<const std::string_view> taken_;
};

}  // namespace

void write_decoder_keys(GgufWriter& writer, const Decoder& decoder, std::uint64_t feed_forward,
                        std::span<const std::string_view> taken) {
    DecoderKeys(writer, decoder, feed_forward, taken).write();
}

std::vector<GgufTensor> whole_llama(const Decoder& decoder) {
    std::vector<GgufTensor> tensors;
    const std::uint64_t embedding = decoder.embedding();
    const auto add = [&](const std::string& name, std::vector<std::uint64_t> shape) {
        const std::string& type = decoder.weight_types[tensors.size() % decoder.weight_types.size()];
        const bool suits = shape.size() > 1 && shape.front() % ggml_type_named(type).block_elements == 0;
        tensors.push_back(gguf_tensor(name + ".weight", suits ? type : "F32", std::move(shape)));
    };
    add("token_embd", {embedding, llama_vocabulary});
    add("output_norm", {embedding});
    const bool is_tied =
        decoder.blocks.size() % 2 == 1 && decoder.weight_types.front() != "NVFP4";  // As llama.cpp insists.
    if (!is_tied) add("output", {embedding, llama_vocabulary});
    const std::uint64_t head = decoder.key_length.value_or(decoder.head_size);
    for (std::size_t block = 0; block < decoder.blocks.size(); ++block) {
        const std::string start = fmt::format("blk.{}.", block);
        for (const char* norm : {"attn_norm", "ffn_norm"}) add(start + norm, {embedding});
        for (const char* each : {"attn_k", "attn_v"})
            add(start + each, {embedding, head * decoder.blocks[block].kv_heads});
        for (const char* each : {"ffn_gate", "ffn_up"}) add(start + each, {embedding, feed_forward_length});
        add(start + "attn_q", {embedding, head * decoder.heads});
        add(start + "attn_output", {head * decoder.heads, embedding});
        add(start + "ffn_down", {feed_forward_length, embedding});
    }
    return tensors;
}

void add_draft_model(Image& image, const Case& example) {
    Case draft{.model = GgufModel(), .decoder = draft_decoder()};
    GgufWriter writer(false);
    std::vector tensors{gguf_tensor("output_norm.weight", "F32", {draft_decoder().embedding()})};
    if (has_mtp_in_a_file(example)) {
        // Such a file has the model's keys, its ends and its last blocks.
        write_model_keys(writer, *example.gguf(), example);
        tensors = model_tensors(*example.gguf(), example);
        const std::uint64_t trunk = example.decoder->blocks.size() - example.decoder->tail;
        std::erase_if(tensors, [trunk](const GgufTensor& tensor) {
            return tensor.name.starts_with("blk.") && std::stoull(tensor.name.substr(4)) < trunk;
        });
    } else if (example.deployment) {
        // An engine loads it, and only if it has the model's vocabulary.
        draft.decoder->body = {.vocabulary = example.body()->vocabulary,
                               .has_tokenizer = example.body()->has_tokenizer};
        fit_to_its_outline(draft);
        write_model_keys(writer, *draft.gguf(), draft);
        tensors = model_tensors(*draft.gguf(), draft);
    } else {
        writer.text("general.architecture", "llama");
        write_decoder_keys(writer, *draft.decoder);
    }
    Node file = writer.finish({}, tensors, 32).file;
    image.model_files.push_back({std::string(draft_path), file.size});
    for (const GgufTensor& tensor : tensors) image.tensor_bytes += tensor.bytes;
    image.add(std::string(draft_path), std::move(file));
}

}  // namespace loadproof::cases
