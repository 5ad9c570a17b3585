#include <algorithm>
#include <cmath>

#include "case/model_facts.hpp"
#include "case/whole_model.hpp"
#include "generate/generators.hpp"
#include "oracle/truth.hpp"

namespace loadproof::cases {
namespace {

// The types that llama.cpp computes with. The others are only for its own sums.
constexpr auto weight_types = std::to_array<std::string_view>(
    {"F16",   "F32",    "BF16",    "Q8_0",  "Q4_0",  "Q4_1",   "Q5_0",   "Q5_1",  "Q2_K",
     "Q3_K",  "Q4_K",   "Q5_K",    "Q6_K",  "MXFP4", "IQ4_NL", "IQ4_XS", "IQ3_S", "IQ3_XXS",
     "IQ2_S", "IQ2_XS", "IQ2_XXS", "IQ1_S", "IQ1_M", "TQ1_0",  "TQ2_0"});

class WholeDraw {
public:
    WholeDraw(Draw& draw, const Recipe& recipe, Format format, Needs needs)
        : draw_(&draw),
          recipe_(&recipe),
          is_gguf_(format == Format::gguf),
          needs_(needs),
          parameters_(recipe.parameters) {
        needs_experts_ = recipe.has_banks || needs == Needs::experts || needs == Needs::known_gates ||
                         needs == Needs::stored_experts || needs == Needs::separate_gates;
    }

    Case model() && {
        Body body;
        DecoderWish wish{.architecture = is_gguf_ ? architecture() : architecture_of_a_config(body),
                         .is_for_a_config = !is_gguf_};
        const bool may_be_large = recipe_->size != Recipe::Size::loadable && !is_recurrent(wish.architecture);
        const bool is_deployed = !recipe_->engine.empty();
        if (!parameters_ && may_be_large && !is_deployed && draw_->wants(Feature::large_file, 40))
            parameters_ = draw_->up_to(1000) * 1'000'000'000;
        // Only in a model of a real size is a fault larger than the reserve that an estimator adds.
        if (recipe_->serving && draw_->allows(Feature::large_file) && (recipe_->is_rehearsed || draw_->one_in(2)))
            parameters_ = (1 + draw_->up_to(recipe_->is_rehearsed ? 15 : 255)) * 1'000'000'000;
        wish.is_small = !parameters_ && (!may_be_large || !draw_->one_in(4));
        if (parameters_) size_for(*parameters_, wish);
        if (recipe_->serving) suit_the_kernels(wish);
        if (is_deployed) size_to_deploy(wish);

        example_.decoder = draw_decoder(*draw_, wish);
        if (recipe_->whole == Recipe::Whole::only) drop_what_is_ignored(*example_.decoder);
        example_.decoder->body = with_its_sizes(std::move(body));
        is_gguf_ ? add_gguf() : add_safetensors();
        if (is_deployed) make_servable(*draw_, *recipe_, example_);
        fit_to_its_outline(example_);
        if (parameters_) grow_to(*parameters_);
        deal_into_files();
        // Other engines than llama.cpp have no default for some keys.
        if (recipe_->is_rehearsed && is_gguf_) give_it_every_extra(example_);
        if (!recipe_->is_rehearsed && !is_deployed && draw_->wants(Feature::writers_extras, 2))
            add_extras(*draw_, example_);
        example_.request.cache = draw_cache_request(*draw_, *recipe_, recipe_->size == Recipe::Size::loadable);
        if (recipe_->layout) example_.request.layout = *recipe_->layout;
        return std::move(example_);
    }

private:
    std::string architecture() {
        if (!recipe_->architecture.empty()) return recipe_->architecture;
        // Few families can draft, so by chance alone a run would hardly ask about that.
        const bool must_draft = recipe_->serving && draw_->allows(Feature::mtp_drafts) && draw_->one_in(8);
        Family all;
        for (const Outline& outline : all_outlines()) {
            if (recipe_->claims.cover(Format::gguf, outline.name)) all.push_back(&outline);
        }
        if (all.empty()) return Decoder().architecture;
        if (recipe_->takes_judged_only && !must_draft && draw_->one_in(recipe_->serving ? 4 : 2))
            return std::string(draw_->one_of(all)->name);
        std::vector<Family> families;
        for (Family family : all_families()) {
            std::erase_if(family, [&](const Outline* it) {
                return !recipe_->claims.cover(Format::gguf, it->name) || (must_draft && !it->has(skips_mtp)) ||
                       (needs_experts_ && it->experts == ExpertsIn::none);
            });
            if (!family.empty()) families.push_back(std::move(family));
        }
        return std::string(draw_->one_of(families.empty() ? all : draw_->one_of(families))->name);
    }

    std::string architecture_of_a_config(Body& body) {
        std::vector<const ConfigType*> types;
        const bool is_a_type_asked = config_type_named(recipe_->architecture) != nullptr;
        for (const ConfigType& type : all_config_types()) {
            const std::string_view name = is_a_type_asked ? type.name : type.architecture;
            if (!recipe_->architecture.empty() && name != recipe_->architecture) continue;
            if (!recipe_->model_types.empty() && std::ranges::count(recipe_->model_types, type.name) == 0) continue;
            if (!recipe_->claims.cover(Format::safetensors, type.name)) continue;
            if (needs_experts_ && (type.experts == ExpertStyle::none || type.experts == ExpertStyle::linear)) continue;
            if (!type.has(ConfigType::has_no_class) || draw_->allows(Feature::remote_code)) types.push_back(&type);
        }
        const ConfigType& type = types.empty() ? all_config_types().front() : *draw_->one_of(types);
        body.model_type = type.name;
        has_experts_ = type.experts != ExpertStyle::none;
        return std::string(type.architecture);
    }

    // Real models are about 128 times as wide as they are deep, with 12 squares of their width in a dense layer.
    void size_for(std::uint64_t parameters, DecoderWish& wish) const {
        const Outline& outline = *outline_of(wish.architecture);
        const bool is_sparse = is_gguf_ ? outline_of(wish.architecture)->experts > ExpertsIn::all_or_none ||
                                              outline_of(wish.architecture)->experts == ExpertsIn::all
                                        : has_experts_;
        const bool has_only_mixers = outline.has(never_attends) && outline.recurrence != Recurrence::rwkv;
        const double squares_in_a_layer = has_only_mixers ? 6 : 12;
        const double width =
            std::cbrt(static_cast<double>(parameters) * 128 / (is_sparse ? 20 : 1) / squares_in_a_layer);
        wish.blocks = std::clamp<std::uint64_t>(static_cast<std::uint64_t>(width / 128),
                                                outline.has(shares_past_20) ? 20 : 8, 126);
        wish.head_size = outline.has(never_attends) || width < 1024 ? 32 : 128;
        const double deep_width = std::sqrt(static_cast<double>(parameters) / (is_sparse ? 20 : 1) /
                                            squares_in_a_layer / static_cast<double>(*wish.blocks));
        const auto heads = static_cast<std::uint64_t>(deep_width) / wish.head_size;
        wish.heads = std::clamp<std::uint64_t>(heads < 16 ? heads : heads / 4 * 4, 1, 1024);
    }

    // Attention kernels come in only a few head sizes.
    void suit_the_kernels(DecoderWish& wish) {
        if (parameters_ || outline_of(wish.architecture)->has(never_attends)) return;
        wish.heads = draw_->one_of<std::uint64_t>({1, 2, 4, 12, 32});
        wish.head_size = draw_->one_of<std::uint64_t>({64, 128, 256});
    }

    // A sparse model costs nothing for its width, and an engine takes its time over each layer.
    void size_to_deploy(DecoderWish& wish) {
        const Outline& outline = *outline_of(wish.architecture);
        wish.heads = draw_->one_of<std::uint64_t>({16, 32, 48, 64});
        wish.head_size = outline.has(never_attends) ? 32 : draw_->one_of<std::uint64_t>({128, 128, 128, 64});
        const bool is_deep = recipe_->is_rehearsed && is_gguf_ && !recipe_->has_banks;
        wish.blocks = 1 + draw_->up_to(is_deep ? 47 : 7) + (outline.has(shares_past_20) ? 19 : 0);
    }

    // The judge is also asked about keys that llama.cpp ignores. No converter writes those.
    void drop_what_is_ignored(Decoder& decoder) const {
        const Outline& outline = *outline_of(decoder.architecture);
        const bool can_slide = outline.sliding_period > 0 || outline.has_any(lists_sliding | needs_window);
        if (!can_slide || decoder.window == 0U) decoder.window.reset();
        if (!outline.has_any(skips_mtp | mtp_blocks | shares_tail)) decoder.tail = 0;
        if (outline.has(attends_by_period) || !decoder.indexer_length) {
            decoder.lists_pattern = false;
            decoder.listed_layers = 0;
        }
        if (decoder.wording != Wording::no_heads) decoder.wording = Wording::usual;
        // The converter always writes them so.
        if (recipe_->serving && is_gguf_ && has_no_attention(decoder.architecture) && draw_->allows(Feature::no_heads))
            decoder.wording = Wording::no_heads;
    }

    Body with_its_sizes(Body body) {
        const std::uint64_t embedding = example_.decoder->embedding();
        body.feed_forward = parameters_ ? in_whole_blocks(3 * embedding) : 32 * draw_->up_to(16);
        body.has_tokenizer = recipe_->is_rehearsed || draw_->wants(Feature::tokenizer, 8);
        body.vocabulary = parameters_ ? std::min<std::uint64_t>(4 * embedding, 65'536) : 16 * (1 + draw_->up_to(64));
        // Gemma's is 262,144, so that a small model is mostly its embeddings.
        if (recipe_->serving && parameters_ && !body.has_tokenizer && draw_->one_in(3))
            body.vocabulary = draw_->one_of<std::uint64_t>({128'256, 151'936, 262'144, 524'288});
        if (recipe_->is_rehearsed) body.vocabulary = std::min<std::uint64_t>(body.vocabulary, 4096);
        body.is_tied = draw_->wants(Feature::tied_output, 2);
        body.has_mtp = draw_->wants(Feature::mtp, 2);
        return body;
    }

    static std::uint64_t in_whole_blocks(std::uint64_t length) {
        const std::uint64_t block = length < 1024 ? 32 : 256;
        return std::max(block, (length + (block / 2)) / block * block);
    }

    std::uint64_t expert_width() {
        return parameters_ ? in_whole_blocks(example_.decoder->embedding() / 4) : 32 * draw_->up_to(8);
    }

    std::string weight_type() {
        const std::string_view type = draw_->one_of(weight_types);
        return std::string(draw_->allows(trait_of_ggml_type(type)) ? type : "F16");
    }

    void add_gguf() {
        Decoder& decoder = *example_.decoder;
        for (std::uint64_t left = draw_->up_to(3); left > 0; --left) decoder.weight_types.push_back(weight_type());
        Geometry geometry{.intermediate = expert_width(), .experts = 1 + draw_->up_to(64)};
        const std::uint64_t dense_blocks = draw_->wants(Feature::leading_dense, 2) ? draw_->up_to(3) : 0;
        const bool may_be_dense =
            outline_of(decoder.architecture)->experts == ExpertsIn::all_or_none && !needs_experts_;
        const bool is_dense = may_be_dense && (parameters_ || !draw_->one_in(2));
        Layer layer;
        for (std::size_t block = 0; block < decoder.blocks.size(); ++block) {
            if (block == 0 || draw_->wants(Feature::mixed_layers, 4)) {
                layer.gate = layer.up = weight_type();
                layer.down = weight_type();
                layer.fused = needs_ != Needs::known_gates && draw_->wants(Feature::fused, 3);
            }
            geometry.layers.push_back(is_dense || (block < dense_blocks && block + 1 < decoder.blocks.size()) ? Layer()
                                                                                                              : layer);
        }
        example_.model = GgufModel{.geometry = std::move(geometry)};
    }

    void add_safetensors() {
        SafetensorsModel model{.shards = {Shard()}};
        model.experts = StoredExperts{.intermediate = expert_width(), .experts = 1 + draw_->up_to(8)};
        if (draw_->wants(Feature::leading_dense, 2)) model.experts->leading_dense = draw_->up_to(3);
        if (!needs_experts_ && !parameters_ && draw_->one_in(2) &&
            config_type_of(example_).has(ConfigType::may_be_dense))
            model.experts.reset();
        example_.model = std::move(model);
    }

    // The parameters grow in step with each of these, so two counts show how far to turn it.
    void turn(std::uint64_t& knob, std::uint64_t step, std::uint64_t most, std::uint64_t parameters) {
        knob = step;
        const auto least = static_cast<double>(parameters_of(example_));
        knob = 2 * step;
        const double of_a_step = static_cast<double>(parameters_of(example_)) - least;
        const double steps = of_a_step > 0 ? 1 + std::round((static_cast<double>(parameters) - least) / of_a_step) : 1;
        knob = step * static_cast<std::uint64_t>(
                          std::clamp(steps, 1.0, std::floor(static_cast<double>(most) / static_cast<double>(step))));
    }

    void grow_to(std::uint64_t parameters) {
        const std::uint64_t block = example_.decoder->embedding() < 1024 ? 32 : 256;
        auto* gguf = std::get_if<GgufModel>(&example_.model);
        if (Widths::of(example_).experts == 0)
            return turn(example_.decoder->body->feed_forward, block, 1U << 20U, parameters);
        auto* stored = gguf != nullptr ? nullptr : &std::get<SafetensorsModel>(example_.model).experts.value();
        constexpr std::uint64_t most_experts = 512;  // As in llama.cpp.
        turn(gguf != nullptr ? gguf->geometry.experts : stored->experts, 2, most_experts, parameters);
        if (Widths::of(example_).experts == most_experts)
            turn(gguf != nullptr ? gguf->geometry.intermediate : stored->intermediate, block, 32'768, parameters);
        fit_to_its_outline(example_);
    }

    // As on the Hub, no file is far beyond 50 GB.
    void deal_into_files() {
        const std::uint64_t blocks = example_.decoder->blocks.size();
        const bool needs_two =
            needs_ == Needs::split || needs_ == Needs::two_indexed_shards || needs_ == Needs::numbered_set;
        const bool wants_several = needs_two || draw_->wants(is_gguf_ ? Feature::split : Feature::several_files, 3);
        const auto for_its_size = static_cast<std::uint64_t>(bulk_bytes(example_) / 50'000'000'000) + 1;
        const std::uint64_t count =
            std::min(std::max(wants_several ? 1 + draw_->up_to(7) : 1, for_its_size), 3 * blocks);
        if (auto* gguf = std::get_if<GgufModel>(&example_.model)) {
            gguf->parts = count;
            return;
        }
        auto& model = std::get<SafetensorsModel>(example_.model);
        model.shards.assign(count,
                            {.path = "model.safetensors", .header_metadata = draw_->allows(Feature::header_metadata)});
        if (count > 1) number_shards(model.shards, {});
        const bool needs_an_index = needs_ == Needs::index || needs_ == Needs::two_indexed_shards;
        const bool needs_none = needs_ == Needs::no_index || needs_ == Needs::numbered_set;
        if (needs_none || (count == 1 && !needs_an_index && draw_->allows(Feature::no_index)))
            model.index = Index::absent;
    }

    Draw* draw_;
    const Recipe* recipe_;
    bool is_gguf_;
    Needs needs_;
    std::optional<std::uint64_t> parameters_;
    bool needs_experts_ = false;
    bool has_experts_ = false;
    Case example_;
};

}  // namespace

Case draw_whole_model(Draw& draw, const Recipe& recipe, Format format, Needs needs) {
    return WholeDraw(draw, recipe, format, needs).model();
}

bool suits_a_whole_model(const DamageFacts& damage) {
    using enum Needs;
    constexpr std::array of_other_models{sizes_only, hub_cache, pipeline, unmarked_files, unindexed_hub_cache};
    return damage.kind != DamageKind::no_block_count && std::ranges::count(of_other_models, damage.needs) == 0;
}

}  // namespace loadproof::cases
