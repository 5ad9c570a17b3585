// Writes out an outline for one whole model.
#include <bit>

#include "case/model_facts.hpp"
#include "render/json_text.hpp"
#include "render/render_gguf.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

using Kind = OutlineRow::Kind;

std::vector<std::uint64_t> in_each_block(const OutlineRow& row, const Case& example) {
    std::vector<std::uint64_t> numbers;
    for (std::size_t block = 0; block < example.decoder->blocks.size(); ++block) {
        const OutlineValues variables(example, block);
        if (row.kind != Kind::indexed || !variables.is_mtp()) numbers.push_back(variables.of(row).front());
    }
    return numbers;
}

void write_key(GgufWriter& writer, const std::string& key, const OutlineRow& row, const Case& example,
               std::span<const std::uint64_t> values) {
    switch (row.kind) {
        case Kind::count: return writer.count(key, values.front());
        case Kind::counts: return writer.numbers(key, GgufWriter::i32, values);
        case Kind::hashes: return writer.numbers(key, GgufWriter::u64, values);
        case Kind::by_block: return writer.numbers(key, GgufWriter::u32, in_each_block(row, example));
        case Kind::flag: return writer.number(key, GgufWriter::boolean, values.front());
        case Kind::text: return writer.text(key, row.text);
        case Kind::fraction:
            return writer.number(key, GgufWriter::f32, std::bit_cast<std::uint32_t>(std::stof(std::string(row.text))));
        default: return writer.numbers(key, GgufWriter::boolean, in_each_block(row, example));
    }
}

std::string_view type_in_a_mix(const OutlineRow& row, const Decoder& decoder, std::size_t block) {
    const bool is_the_output = row.name == (decoder.body->is_tied ? "token_embd.weight" : "output.weight");
    const bool is_sensitive = row.name == "blk.attn_v.weight" || row.name == "blk.ffn_down.weight";
    const bool is_wider = is_the_output || (is_sensitive && is_widened_in_a_mix(block, decoder.blocks.size()));
    return is_wider ? decoder.weight_types.back() : decoder.weight_types.front();
}

// Unless they are a mix, matrices take the decoder's types in turn. Norms, biases and the like are in full precision.
std::string_view type_of(const OutlineRow& row, std::uint64_t length, const Decoder& decoder, std::size_t block,
                         std::size_t turn) {
    const std::vector<std::string>& types = decoder.weight_types;
    if (row.kind == Kind::f32) return "F32";
    if (decoder.body->is_a_mix) return type_for_a_row(type_in_a_mix(row, decoder, block), length);
    if (types.empty() || length % ggml_type_named(types[turn % types.size()]).block_elements != 0) return "F16";
    return types[turn % types.size()];
}

}  // namespace

// An extra has the last word on its key, and then the outline.
void write_whole_keys(GgufWriter& writer, const Case& example) {
    const Decoder& decoder = example.decoder.value();
    const std::string prefix = decoder.named_architecture() + '.';
    const OutlineValues variables(example, 0);
    std::vector<const OutlineRow*> rows;
    std::vector<std::string_view> taken;
    for (const Extra* extra : extras_in(example)) {
        taken.push_back(extra->row.name);
        const bool is_left_out = extra->row.kind == Kind::text && extra->row.text.empty();
        if (!extra->is_a_file() && !is_left_out) rows.push_back(&extra->row);
    }
    const auto of_extras = std::ssize(taken);
    for (const OutlineRow& row : outline_of(decoder.architecture)->rows) {
        if (row.is_a_tensor() || std::count(taken.begin(), taken.begin() + of_extras, row.name) > 0) continue;
        taken.push_back(row.name);
        if (variables.admit(row)) rows.push_back(&row);
    }

    write_decoder_keys(writer, decoder, Widths::of(example).feed_forward, taken);
    writer.text("general.type", "model");
    if (!decoder.body->published_as.empty())
        writer.text("general.source.huggingface.repository", decoder.body->published_as);
    if (std::ranges::count(taken, "vocab_size") == 0) writer.count(prefix + "vocab_size", decoder.body->vocabulary);
    for (const OutlineRow* row : rows) {
        const std::string key =
            row->name.starts_with('/') ? std::string(row->name.substr(1)) : joined(prefix, row->name);
        write_key(writer, key, *row, example, variables.of(*row));
    }
    if (decoder.body->has_tokenizer) return write_tokenizer_keys(writer, decoder.body->vocabulary);
    writer.text("tokenizer.ggml.model", "none");
}

void add_whole_tensors(std::vector<GgufTensor>& tensors, const Case& example, const AddExperts& add_experts) {
    constexpr std::string_view of_a_block = "blk.";
    const Decoder& decoder = example.decoder.value();
    const auto add = [&](std::optional<std::size_t> block) {
        const OutlineValues variables(example, block.value_or(0));
        for (const OutlineRow& row : outline_of(decoder.architecture)->rows) {
            if (!row.is_a_tensor() || row.name.starts_with(of_a_block) != block.has_value() || !variables.admit(row))
                continue;
            if (row.kind == Kind::experts) {
                add_experts(block.value());
                continue;
            }
            std::string name =
                block ? joined(of_a_block, *block, ".", row.name.substr(of_a_block.size())) : std::string(row.name);
            std::vector<std::uint64_t> shape = variables.of(row);
            const std::string_view type = type_of(row, shape.front(), decoder, block.value_or(0), tensors.size());
            tensors.push_back(gguf_tensor(std::move(name), type, std::move(shape)));
        }
    };
    add(std::nullopt);
    for (std::size_t block = 0; block < decoder.blocks.size(); ++block) {
        if (!example.has(DamageKind::block_without_tensors, block)) add(block);
    }
}

}  // namespace loadproof::cases
