#include "case/model_facts.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

// By llama.cpp's numbers. Zero where no quantisation has that mix of types.
std::uint64_t file_type_of(const Decoder& decoder) {
    constexpr auto numbers = std::to_array<std::pair<std::string_view, std::uint64_t>>({{"Q4_0", 2},
                                                                                        {"Q8_0", 7},
                                                                                        {"Q2_K", 10},
                                                                                        {"Q3_K", 12},
                                                                                        {"Q4_K", 15},
                                                                                        {"Q5_K", 17},
                                                                                        {"Q6_K", 18},
                                                                                        {"IQ2_S", 29},
                                                                                        {"IQ4_XS", 30},
                                                                                        {"BF16", 32}});
    for (const auto& [type, number] : numbers) {
        if (decoder.body->is_a_mix && decoder.weight_types.front() == type) return number;
    }
    return 0;
}

}  // namespace

OutlineValues::OutlineValues(const Case& example, std::size_t block) {
    const Decoder& it = example.decoder.value();
    const Widths widths = Widths::of(example);
    const Heads heads = heads_in(it, block);
    const GgufModel* gguf = example.gguf();
    const StoredExperts* stored = example.stored_experts();
    const bool has_mtp_blocks = gguf != nullptr && outline_of(it.architecture)->has(mtp_blocks);
    is_mtp_ = block + (has_mtp_blocks ? it.tail : 0) >= it.blocks.size();
    const Mixer mixer = is_mtp_ ? Mixer::attention : true_mixer(it, block);
    std::size_t dense_blocks = stored != nullptr ? stored->leading_dense : it.blocks.size() + 1;
    if (gguf != nullptr) dense_blocks = leading_dense_layers(gguf->geometry);
    const bool has_experts = gguf != nullptr ? !gguf->geometry.layers[block].is_dense() : block >= dense_blocks;

    const auto add = [this](auto... values) { values_.insert(values_.end(), {static_cast<std::int64_t>(values)...}); };
    add(widths.embedding, it.heads, it.head_size, widths.vocabulary, widths.feed_forward, widths.experts,
        widths.used_experts, widths.expert, it.blocks.size(), dense_blocks,
        std::ranges::count(it.blocks, Mixer::attention, &Block::mixer), it.trained_context, it.body->is_tied);
    add(widths.inner, widths.convolved, it.state_size, it.conv_kernel, it.groups, it.mla, it.rotated_length,
        widths.query_rank, widths.kv_rank, it.indexer_length.value_or(0), it.key_length.value_or(it.head_size),
        it.blocks.front().kv_heads);
    add(widths.experts + (example.has(DamageKind::config_experts_wrong) ? 1 : 0), it.body->has_attention_bias,
        it.body->has_mtp, it.window.value_or(0), it.recurrent_heads(), it.value_head_size.value_or(it.head_size),
        it.body->per_layer_width.value_or(32), it.body->has_tokenizer, file_type_of(it));
    add(block, heads.kv_heads, heads.key, heads.value, mixer <= Mixer::sliding, mixer == Mixer::recurrent, has_experts,
        is_mtp_, shares_its_cache(it, block));
}

std::vector<std::uint64_t> OutlineValues::of(const OutlineRow& row) const {
    std::vector<std::uint64_t> numbers;
    numbers.reserve(row.values.size());
    for (const Expression& value : row.values) numbers.push_back(static_cast<std::uint64_t>(value(values_)));
    return numbers;
}

std::vector<const Extra*> extras_in(const Case& example) {
    if (example.body()->extras.empty()) return {};
    const OutlineValues values(example, 0);
    std::vector<const Extra*> extras = extras_for(example);
    std::erase_if(extras, [&](const Extra* extra) {
        return std::ranges::count(example.body()->extras, extra->row.name) == 0 || !values.admit(extra->row);
    });
    return extras;
}

void add_extra_files(Image& image, const Case& example) {
    for (const Extra* extra : extras_in(example)) {
        if (!extra->is_a_file()) continue;
        Node file = Node::with_text(std::string(extra->row.text));
        if (!extra->row.values.empty()) file.size = OutlineValues(example, 0).of(extra->row).front();
        image.add(std::string(extra->row.name.substr(2)), std::move(file));
    }
}

}  // namespace loadproof::cases
