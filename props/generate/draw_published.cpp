// Published models as they are distributed, and others that differ from one of those in a few sizes.
#include <numeric>

#include "case/whole_model.hpp"
#include "generate/generators.hpp"

namespace loadproof::cases {
namespace {

using enum Feature;

std::vector<const PublishedFamily*> families_for(const Recipe& recipe, Format format) {
    std::vector<const PublishedFamily*> families;
    for (const PublishedFamily& family : published_families()) {
        const auto is_the_one = [&recipe](const PublishedModel& model) { return &model == recipe.published_model; };
        if (recipe.published_model != nullptr && std::ranges::none_of(family.models, is_the_one)) continue;
        if (recipe.has_banks && family.models.front().size("experts") == 0) continue;
        const std::string_view name = format == Format::gguf ? family.architecture : family.model_type;
        if (!family.forms_in(format).empty() && recipe.claims.cover(format, name)) families.push_back(&family);
    }
    return families;
}

// As a pruned, deepened or distilled sibling differs.
void vary(Draw& draw, Case& example) {
    const Case before = example;
    Decoder& decoder = *example.decoder;
    if (draw.one_in(2)) {
        const std::size_t trunk = decoder.blocks.size() - decoder.tail;
        const auto dropped = static_cast<std::ptrdiff_t>(draw.below(trunk * 3 / 4));
        decoder.blocks.erase(decoder.blocks.begin(), decoder.blocks.begin() + dropped);
    }
    if (draw.one_in(3) && outline_of(decoder.architecture)->has(groups_heads)) {
        const std::uint64_t kv_heads =
            std::gcd(decoder.heads, draw.one_of<std::uint64_t>({1, 2, 4, 16, decoder.heads}));
        for (Block& block : decoder.blocks) block.kv_heads = kv_heads;
    }
    if (draw.one_in(3) && decoder.window) decoder.window = 64 * draw.up_to(128);
    if (draw.one_in(4)) decoder.body->is_tied = !decoder.body->is_tied;
    if (draw.one_in(4)) decoder.body->vocabulary += draw.up_to(1000);
    if (draw.one_in(4)) decoder.trained_context = 4096 * draw.up_to(256);
    if (auto* files = std::get_if<SafetensorsModel>(&example.model); files != nullptr && files->experts)
        files->experts->experts /= draw.one_of<std::uint64_t>({8, 2, 1});
    fit_to_its_outline(example);
    keep_its_name_true(example, before);
}

void package(Draw& draw, const Form& form, Case& example) {
    Body& body = *example.decoder->body;
    auto* gguf = std::get_if<GgufModel>(&example.model);
    // A real vocabulary takes most of the time that its case does.
    body.has_tokenizer = draw.allows(tokenizer) && draw.one_in(gguf != nullptr ? 4 : 16);
    if (draw.allows(writers_extras)) add_extras(draw, example);
    if (gguf == nullptr) return;
    const std::string_view name = body.published_as;
    if (!name.empty() && draw.allows(odd_file_name))
        gguf->stem = std::string(name.substr(name.find('/') + 1)) + '-' + std::string(form.name);
    if (outline_of(example.decoder->architecture)->has(may_fuse_experts) && draw.wants(fused, 2)) {
        for (Layer& layer : gguf->geometry.layers) layer.fused = !layer.is_dense();
    }
    gguf->projector_beside = draw.wants(projector_beside, 4);
    gguf->helpers_beside = draw.wants(helpers_beside, 6);
}

}  // namespace

void draw_rope(Draw& draw, Decoder& decoder) {
    Body& body = *decoder.body;
    const std::string& type = body.model_type;
    if (type == "gpt_oss" || type.starts_with("deepseek")) body.rope = RopeScaling::yarn;
    if (type == "llama") body.rope = static_cast<RopeScaling>(draw.below(5));
    if (type.starts_with("qwen") && decoder.key_length != 256U && draw.one_in(2)) body.rope = RopeScaling::yarn;
}

void add_extras(Draw& draw, Case& example) {
    give_it_every_extra(example);
    if (example.safetensors() != nullptr) {
        Body& body = *example.decoder->body;
        if (draw.one_in(2)) draw_rope(draw, *example.decoder);
        if (body.rope != RopeScaling::none) std::erase(body.extras, "rope_scaling");
        if (body.quantisation == Quantisation::none && draw.one_in(4))
            body.precision = draw.one_of({Precision::float16, Precision::float32});
        if (body.quantisation == Quantisation::nvfp4 || body.quantisation == Quantisation::fp8_channels)
            body.asks_for_an_fp8_cache = draw.one_in(2);
    }
    if (draw.one_in(3)) std::erase_if(example.decoder->body->extras, [&draw](auto&) { return draw.one_in(3); });
}

std::optional<Case> draw_published(Draw& draw, const Recipe& recipe, Format format) {
    using enum Recipe::Published;
    const std::uint64_t odds = recipe.whole >= Recipe::Whole::drawn ? 3 : 12;
    if (recipe.published == never || (recipe.published == among_others && !draw.one_in(odds))) return std::nullopt;
    const std::vector<const PublishedFamily*> families = families_for(recipe, format);
    if (families.empty()) return std::nullopt;

    const PublishedFamily& family = *draw.one_of(families);
    const PublishedModel& model =
        recipe.published_model != nullptr ? *recipe.published_model : draw.one_of(family.models);
    const Form& form = recipe.form != nullptr ? *recipe.form : *draw.one_of(family.forms_in(format));
    Case example = family.case_of(model, form);
    if (recipe.published == among_others && !draw.one_in(3)) vary(draw, example);
    package(draw, form, example);
    if (recipe.cache != Recipe::Cache::never) example.request.cache = draw_cache_request(draw, recipe, false);
    if (recipe.layout) example.request.layout = *recipe.layout;
    return example;
}

}  // namespace loadproof::cases
