#include "case/whole_model.hpp"
#include "generate/generators.hpp"

namespace loadproof::cases {
namespace {

void draw_served_attention(Draw& draw, Decoder& decoder, const Outline& outline) {
    if (decoder.key_length) decoder.value_length = decoder.key_length = draw.one_of<std::uint64_t>({128, 128, 64, 256});
    if (decoder.sliding_length) {
        decoder.sliding_length = 256;
        decoder.value_length = decoder.key_length = 512;
    }
    if (outline.has(low_rank)) {
        decoder.rotated_length = 64;
        decoder.value_length = decoder.mla ? 512 : decoder.head_size;
        decoder.key_length = *decoder.value_length + decoder.rotated_length;
    }
    if (decoder.indexer_length) decoder.indexer_length = 128;
    if (decoder.indexer_length && decoder.lists_pattern) decoder.listed_layers |= 1U;  // The first has none to share.
    if (decoder.window) decoder.window = draw.one_of<std::uint64_t>({128, 512, 1024, 4096});
    const auto kv_heads = draw.one_of<std::uint64_t>({8, 4, 2, 1});
    for (Block& block : decoder.blocks) block.kv_heads = outline.has(groups_heads) ? kv_heads : block.kv_heads;
}

void draw_served_gguf(Draw& draw, Decoder& decoder, Geometry& geometry) {
    const auto draw_type = [&draw] {
        return std::string(
            draw.one_of<std::string_view>({"Q4_K", "Q4_K", "Q6_K", "Q8_0", "MXFP4", "BF16", "F16", "IQ4_XS"}));
    };
    for (std::string& type : decoder.weight_types) type = draw_type();
    geometry.experts = draw.one_of<std::uint64_t>({8, 32, 64, 128, 256});
    geometry.intermediate = draw.one_of<std::uint64_t>({512, 768, 1024, 2048});
    const std::string up = draw_type();
    const std::string down = draw_type();
    for (Layer& layer : geometry.layers) {
        if (!layer.is_dense()) layer = {up, up, down, layer.fused};
    }
}

void draw_served_safetensors(Draw& draw, const Recipe& recipe, Decoder& decoder, SafetensorsModel& model) {
    Body& body = *decoder.body;
    const std::string& type = body.model_type;
    if (model.experts) model.experts->experts = draw.one_of<std::uint64_t>({8, recipe.is_rehearsed ? 32U : 4U});
    if (model.experts) model.experts->intermediate = draw.one_of<std::uint64_t>({512, 768, 1024, 1536, 2048, 1472});
    if (outline_of(decoder.architecture)->recurrence != Recurrence::none)
        decoder.value_length = decoder.key_length = 256;
    if (type.starts_with("deepseek")) decoder.head_size = 128;
    if (type == "gemma2") body.is_tied = true;
    if (type == "gpt_oss") decoder.value_length = decoder.key_length = 64;
    if (type == "granite" || type == "phi3") decoder.value_length = decoder.key_length = std::nullopt;
    body.has_attention_bias = (type == "llama" || type == "granite") && draw.one_in(3);
    draw_rope(draw, decoder);
    if (!recipe.takes_judged_only) return;
    if (draw.one_in(2)) body.quantisation = static_cast<Quantisation>(draw.between(1, 7));
    if (type == "gpt_oss") body.quantisation = Quantisation::mxfp4;
    if (body.quantisation != Quantisation::none) body.group_size = draw.one_of<std::uint64_t>({128, 64});
    if (body.quantisation == Quantisation::none && !type.starts_with("g"))
        body.precision = static_cast<Precision>(draw.below(3));
}

// A loader really fills its banks, so they are small. As in published mixes, some layers have a wider type.
void draw_served_banks(Draw& draw, Case& example) {
    const std::uint64_t experts = draw.one_of<std::uint64_t>({8, 16, 12});
    const std::uint64_t width = draw.one_of<std::uint64_t>({256, 512, 768});
    auto* gguf = std::get_if<GgufModel>(&example.model);
    if (gguf == nullptr) {
        std::optional<StoredExperts>& stored = std::get<SafetensorsModel>(example.model).experts;
        if (stored) std::tie(stored->experts, stored->intermediate) = std::pair(experts, width);
        return;
    }
    std::tie(gguf->geometry.experts, gguf->geometry.intermediate) = std::pair(experts, width);
    example.decoder->value_length = example.decoder->key_length = 128;
    const bool is_mixed = draw.one_in(2);
    for (Layer& layer : gguf->geometry.layers) {
        if (is_mixed && !layer.is_dense() && draw.one_in(2))
            layer.down = draw.one_of<std::string_view>({"Q6_K", "Q8_0"});
    }
}

}  // namespace

void make_servable(Draw& draw, const Recipe& recipe, Case& example) {
    Decoder& decoder = *example.decoder;
    const Outline& outline = *outline_of(decoder.architecture);
    draw_served_attention(draw, decoder, outline);
    if (outline.recurrence == Recurrence::rwkv) decoder.head_size = 64;  // CUDA has no kernel for most others.
    if (outline.recurrence != Recurrence::none) {
        decoder.conv_kernel = 4;
        decoder.state_size = outline.recurrence == Recurrence::mamba ? 16 : 128;
        decoder.groups = draw.one_of<std::uint64_t>({8, 16});
    }
    decoder.tail = std::min<std::uint64_t>(decoder.tail, outline.has(shares_tail) ? decoder.tail : 1);
    if (decoder.trained_context != 1U << 20U)
        decoder.trained_context = draw.one_of<std::uint64_t>({32'768, 131'072, 40'960});
    Body& body = *decoder.body;
    body.feed_forward = decoder.embedding() * draw.between(2, 4);
    // A tokenizer takes its time to be written and read.
    body.has_tokenizer = recipe.is_rehearsed && (example.gguf() != nullptr || recipe.has_banks);
    body.vocabulary = body.has_tokenizer ? draw.one_of<std::uint64_t>({4096, 4096, 32'000})
                                         : draw.one_of<std::uint64_t>({32'000, 32'064, 128'256, 151'669, 262'208});
    if (auto* gguf = std::get_if<GgufModel>(&example.model)) {
        draw_served_gguf(draw, decoder, gguf->geometry);
    } else {
        draw_served_safetensors(draw, recipe, decoder, std::get<SafetensorsModel>(example.model));
    }
    if (recipe.has_banks) draw_served_banks(draw, example);
}

}  // namespace loadproof::cases
