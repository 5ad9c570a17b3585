// Writes out an outline for one whole model.
#include <bit>

#include "case/model_facts.hpp"
#include "render/json_text.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

using Kind = OutlineRow::Kind;

// The values of `outline_variables`, in their order.
class OutlineValues {
public:
    OutlineValues(const Case& example, std::size_t block) {
        const Decoder& it = example.decoder.value();
        const Widths widths = Widths::of(example);
        const Heads heads = heads_in(it, block);
        const auto full_blocks =
            static_cast<std::uint64_t>(std::ranges::count(it.blocks, Mixer::attention, &Block::mixer));
        is_mtp_ = outline_of(it.architecture)->has(mtp_blocks) && block + it.tail >= it.blocks.size();
        const Mixer mixer = is_mtp_ ? Mixer::attention : true_mixer(it, block);
        add(widths.embedding, it.heads, it.head_size, widths.vocabulary, widths.feed_forward, widths.experts,
            widths.used_experts(), widths.expert, it.blocks.size(), leading_dense_layers(*example.geometry()),
            full_blocks, it.trained_context, it.body->is_tied);
        add(widths.inner, widths.convolved, it.state_size, it.conv_kernel, it.groups, it.mla, widths.rotated,
            widths.query_rank, widths.kv_rank, it.indexer_length.value_or(0), it.key_length.value_or(it.head_size),
            it.blocks.front().kv_heads);
        add(block, heads.kv_heads, heads.key, heads.value, mixer <= Mixer::sliding, mixer == Mixer::recurrent,
            !example.geometry()->layers[block].is_dense(), is_mtp_, shares_its_cache(it, block));
    }

    [[nodiscard]] bool is_mtp() const { return is_mtp_; }
    [[nodiscard]] bool admit(const OutlineRow& row) const { return !row.condition || row.condition(values_) != 0; }

    [[nodiscard]] std::vector<std::uint64_t> of(const OutlineRow& row) const {
        std::vector<std::uint64_t> numbers;
        numbers.reserve(row.values.size());
        for (const Expression& value : row.values) numbers.push_back(static_cast<std::uint64_t>(value(values_)));
        return numbers;
    }

private:
    void add(auto... values) { values_.insert(values_.end(), {static_cast<std::int64_t>(values)...}); }

    std::vector<std::int64_t> values_;
    bool is_mtp_ = false;
};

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
        case Kind::fraction: return writer.number(key, GgufWriter::f32, std::bit_cast<std::uint32_t>(row.fraction));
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
