// Writes out an outline for one whole model.
#include <bit>

#include "case/model_facts.hpp"
#include "render/json_text.hpp"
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
        case Kind::fraction:
            return writer.number(key, GgufWriter::f32, std::bit_cast<std::uint32_t>(std::stof(std::string(row.text))));
        default: return writer.numbers(key, GgufWriter::boolean, in_each_block(row, example));
    }
}

// Matrices take the decoder's types in turn. Norms, biases and the like are always kept in full precision.
GgufTensor tensor_of(std::string name, Kind kind, std::vector<std::uint64_t> shape, const Decoder& decoder,
                     std::size_t turn) {
    const std::vector<std::string>& types = decoder.weight_types;
    std::string_view type = types.empty() ? std::string_view("F16") : types[turn % types.size()];
    if (shape.front() % ggml_type_named(type).block_elements != 0) type = "F16";
    return gguf_tensor(std::move(name), kind == Kind::f32 ? "F32" : type, std::move(shape));
}

}  // namespace

void write_whole_keys(GgufWriter& writer, const Case& example) {
    const Decoder& decoder = example.decoder.value();
    const std::string prefix = decoder.named_architecture() + '.';
    const OutlineValues variables(example, 0);
    writer.text("general.type", "model");
    writer.count(prefix + "vocab_size", decoder.body->vocabulary);
    for (const OutlineRow& row : outline_of(decoder.architecture)->rows) {
        if (row.is_a_tensor() || !variables.admit(row)) continue;
        const std::string key = row.name.starts_with('/') ? std::string(row.name.substr(1)) : joined(prefix, row.name);
        write_key(writer, key, row, example, variables.of(row));
    }
    if (decoder.body->states_rope_base)
        writer.number(prefix + "rope.freq_base", GgufWriter::f32, std::bit_cast<std::uint32_t>(10'000.0F));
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
            tensors.push_back(tensor_of(std::move(name), row.kind, variables.of(row), decoder, tensors.size()));
        }
    };
    add(std::nullopt);
    for (std::size_t block = 0; block < decoder.blocks.size(); ++block) {
        if (!example.has(DamageKind::block_without_tensors, block)) add(block);
    }
}

}  // namespace loadproof::cases
