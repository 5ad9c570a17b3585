#include "generate/recipe.hpp"

#include <algorithm>

#include "case/model_facts.hpp"
#include "case/outline.hpp"
#include "case/whole_model.hpp"
#include "case_file/validity.hpp"
#include "generate/generators.hpp"
#include "oracle/reading.hpp"
#include "oracle/true_cache.hpp"
#include "oracle/truth.hpp"
#include "render/write_image.hpp"

namespace loadproof::cases {
namespace {

using Health = Recipe::Health;

bool has_health(const Case& example, Health health) {
    switch (health) {
        case Health::healthy: return !example.damage;
        case Health::damaged: return example.damage.has_value();
        case Health::either: return true;
        case Health::any_index_state: return !example.damage || example.damage->facts().scope == Scope::index;
    }
    return false;
}

// llama.cpp loads such a model, but aborts on its first token. No published one is so.
bool only_slides(const Decoder& decoder) {
    for (std::size_t block = 0; block + decoder.tail < decoder.blocks.size(); ++block) {
        if (true_mixer(decoder, block) == Mixer::attention) return false;
    }
    return true_mixer(decoder, 0) == Mixer::sliding;
}

bool has_wanted_decoder(const Case& example, const Recipe& recipe) {
    const Body* body = example.body();
    if (recipe.whole == Recipe::Whole::only && (body == nullptr || only_slides(*example.decoder))) return false;
    if (recipe.published == Recipe::Published::only && (body == nullptr || body->published_as.empty())) return false;
    if (!recipe.claims.cover(example)) return false;
    if (is_judged_only(example) && !recipe.takes_judged_only) return false;
    if (!example.decoder) return recipe.cache <= Recipe::Cache::sometimes;
    if (recipe.cache == Recipe::Cache::never && (body == nullptr || recipe.whole == Recipe::Whole::as_decoders))
        return false;
    if (recipe.cache != Recipe::Cache::any && !true_cache(example).refusal.empty()) return false;
    const bool is_of_that_type = body != nullptr && body->model_type == recipe.architecture;
    return recipe.architecture.empty() || recipe.architecture == example.decoder->architecture || is_of_that_type;
}

bool is_within_a_quarter(std::uint64_t count, std::uint64_t wanted) {
    return std::max(count, wanted) - std::min(count, wanted) <= wanted / 4;
}

bool has_wanted_size(const Case& example, const Recipe& recipe) {
    using enum Recipe::Size;
    if (recipe.size == loadable && (example.geometry() != nullptr || example.stored_experts() != nullptr))
        return is_loadable(example);
    if (recipe.size == near_limit) return true;
    const Wide bytes = bulk_bytes(example) + (example.gguf() != nullptr ? example.gguf()->dense_bytes : 0);
    const bool must_be_written = recipe.size == writable && example.table() == nullptr;
    if (bytes < Wide{1} << 38U) return true;
    if (example.body() != nullptr || recipe.reaches_extremes)
        return bytes < Wide{1} << 46U && (!must_be_written || can_be_written(*image_of(example)));
    return !must_be_written && bulk_bytes(example) < count_limit >> 12U;
}

bool is_served_as_wanted(const Case& example, const Recipe& recipe) {
    if (!recipe.engine.empty() && (!example.deployment || example.deployment->engine != recipe.engine)) return false;
    if (!recipe.serving) return !recipe.can_be_served || recipe.can_be_served(example);
    if (!example.serving || example.serving->engine != recipe.serving->engine) return false;
    if (recipe.is_rehearsed && example.body() != nullptr && !example.body()->has_tokenizer) return false;
    return recipe.can_be_served(example);
}

bool admits_manifest(const Recipe& recipe, const Case& example) {
    using enum Recipe::Manifests;
    if (recipe.manifests == none || std::ranges::count(recipe.formats, example.format()) == 0) return false;
    const auto reading = reading_of(*example.manifest());
    if (!reading->has_an_answer())
        return recipe.manifests == all && (recipe.engine.empty() || is_served_as_wanted(example, recipe));
    const bool is_damaged = !reading->flaws.empty();
    if (recipe.health != Health::either && is_damaged != (recipe.health == Health::damaged)) return false;
    if (recipe.manifests == with_known_banks && !is_damaged && !reading->same_banks) return false;
    if (recipe.has_banks && !is_damaged && bank_layers(described(example)).empty()) return false;
    if (recipe.has_launch && !example.launch) return false;
    if (recipe.cache >= Recipe::Cache::sized && !example.request.cache) return false;
    if (recipe.layout && example.request.layout != *recipe.layout) return false;
    return (traits_of(example) & recipe.excluded).none() && is_served_as_wanted(example, recipe);
}

const DamageFacts* draw_damage_kind(Draw& draw, const Recipe& recipe, Format format) {
    if (recipe.health == Health::healthy || (recipe.health != Health::damaged && !draw.one_in(2))) return nullptr;
    std::vector<const DamageFacts*> kinds;
    for (const DamageFacts& facts : all_damages) {
        if (format_of(facts.scope) != format || !draw.allows(trait_of(facts.kind))) continue;
        if (recipe.whole >= Recipe::Whole::drawn && !suits_a_whole_model(facts)) continue;
        if (recipe.health != Health::any_index_state || facts.scope == Scope::index) kinds.push_back(&facts);
    }
    return kinds.empty() ? nullptr : draw.one_of(kinds);
}

Named draw_named(Draw& draw, const Case& example) {
    if (example.gguf() != nullptr) {
        if (draw.wants(Feature::named_folder, 4)) return Named::folder;
        if (example.gguf()->parts > 1 && draw.wants(Feature::named_link, 6)) return Named::link;
        return draw.wants(Feature::named_last_file, 3) ? Named::last_file : Named::usual;
    }
    const SafetensorsModel* model = example.safetensors();
    if (model == nullptr || model->packaging != Packaging::plain || model->variant != Variant::none)
        return Named::usual;
    if (model->index != Index::absent && draw.wants(Feature::named_index, 6)) return Named::index;

    const std::string& last = model->shards.back().path;
    const bool stands_for_all = model->index == Index::weight_map || numbering_of(model->shards);
    const bool is_beside = !last.contains('/') && last.ends_with(".safetensors");
    if (!stands_for_all || !is_beside) return Named::usual;
    if (draw.wants(Feature::named_link, 8)) return Named::link;
    return draw.wants(Feature::named_last_file, 4) ? Named::last_file : Named::usual;
}

void draw_choices(Draw& draw, Case& example) {
    Request& request = example.request;
    request.named = draw_named(draw, example);
    if (const GgufModel* model = example.gguf())
        request.with_companion = model->projector_beside && draw.wants(Feature::with_companion, 2);
    const SafetensorsModel* model = example.safetensors();
    if (model == nullptr) return;
    request.variant = model->variant != Variant::none && draw.wants(Feature::variant_chosen, 2);
    request.default_variant =
        model->variant != Variant::none && !request.variant && draw.wants(Feature::default_variant, 2);
    request.with_companion = model->packaging != Packaging::pipeline && draw.wants(Feature::with_companion, 10);
    if (model->experts && draw.wants(Feature::bank_format, 5))
        request.bank_format = static_cast<StoredFormat>(draw.below(6));
}

void aim_damage(Draw& draw, const DamageFacts& facts, Case& example) {
    const std::vector<std::size_t> blocks = bank_layers(example);
    const bool is_block = facts.scope == Scope::block && !blocks.empty();
    example.damage = {facts.kind, is_block ? draw.one_of(blocks) : draw.below(target_count(example, facts.scope))};
    if (auto* model = std::get_if<SafetensorsModel>(&example.model)) model->variant = Variant::none;
    if (facts.kind == DamageKind::two_models_in_folder) example.request.named = Named::folder;
}

Case draw_case_around(Draw& draw, const Recipe& recipe) {
    const DamageFacts* damage = draw_damage_kind(draw, recipe, recipe.around->format);
    Case example{.model = draw_around(draw, *recipe.around, damage)};
    if (example.format() == Format::gguf && draw.wants(Feature::compact_layout, 3))
        example.request.layout = Layout::compact;
    if (recipe.layout) example.request.layout = *recipe.layout;
    if (!recipe.engine.empty()) {
        example.request.cache = CacheRequest();
        add_deployment(draw, recipe, example);
        return example;
    }
    if (recipe.serving) {
        add_serving(draw, recipe, example);
        return example;
    }
    const bool may_have_a_cache =
        recipe.cache == Recipe::Cache::sometimes && recipe.manifests != Recipe::Manifests::with_known_banks;
    if (recipe.cache >= Recipe::Cache::sized || (may_have_a_cache && draw.wants(Feature::cache, 2))) {
        example.request.cache = draw_cache_request(draw, recipe, true);
        example.request.cache->with_draft = false;
    }
    return example;
}

Case draw_case(Draw& draw, const Recipe& recipe) {
    if (recipe.around) return draw_case_around(draw, recipe);
    const Format format = draw.one_of(recipe.formats);
    if (format == Format::machine) return {.model = draw_machine(draw)};
    const DamageFacts* damage = draw_damage_kind(draw, recipe, format);
    const Needs needs = damage != nullptr ? damage->needs : Needs::nothing;
    const bool may_be_published = damage == nullptr || recipe.published == Recipe::Published::only;
    std::optional<Case> published = may_be_published ? draw_published(draw, recipe, format) : std::nullopt;
    if (published || recipe.whole >= Recipe::Whole::drawn) {
        Case whole = published ? std::move(*published) : draw_whole_model(draw, recipe, format, needs);
        if (damage != nullptr) aim_damage(draw, *damage, whole);
        if (recipe.serving) add_serving(draw, recipe, whole);
        if (!recipe.engine.empty()) add_deployment(draw, recipe, whole);
        return whole;
    }

    Case example;
    const bool needs_headers = recipe.reads_headers || (recipe.has_banks && format == Format::gguf) ||
                               recipe.has_launch || format == Format::table ||
                               (damage != nullptr && damage->shows == Shows::in_header);
    example.request.sizes_only = needs == Needs::sizes_only || (!needs_headers && draw.wants(Feature::sizes_only, 4));
    switch (format) {
        case Format::safetensors:
            example.model = draw_safetensors(draw, recipe, needs, example.request.sizes_only);
            break;
        case Format::gguf: example.model = draw_gguf(draw, recipe, needs); break;
        case Format::table: example.model = draw_table(draw, recipe, needs); break;
        case Format::machine: std::unreachable();
    }
    if (format != Format::safetensors && draw.allows(Feature::compact_layout) && draw.one_in(3)) {
        example.request.layout = Layout::compact;
    }
    if (recipe.layout) example.request.layout = *recipe.layout;

    if (damage != nullptr) {
        aim_damage(draw, *damage, example);
    } else {
        draw_choices(draw, example);
    }
    const bool may_have_cache =
        recipe.cache == Recipe::Cache::sometimes && example.table() == nullptr && example.stored_experts() == nullptr;
    if (recipe.cache >= Recipe::Cache::sized || (may_have_cache && draw.wants(Feature::cache, 2)))
        add_decoder(draw, recipe, example);
    if (format == Format::safetensors && damage == nullptr && recipe.size != Recipe::Size::near_limit)
        add_circumstances(draw, example);
    example.on_disk = draw.allows(Feature::on_disk) && recipe.size != Recipe::Size::near_limit && draw.one_in(20) &&
                      !recipe.is_in_memory;
    return example;
}

}  // namespace

std::optional<Recipe> Recipe::drawn_around(std::shared_ptr<const Manifest> model) const {
    Recipe recipe = *this;
    recipe.excluded |= all_damage_traits() & ~damages_drawn_around_a_model();
    const auto can_be_drawn = [&](const DamageFacts& damage) {
        return format_of(damage.scope) == model->format && !recipe.excluded[trait_of(damage.kind)];
    };
    if (health == Health::damaged && std::ranges::none_of(all_damages, can_be_drawn)) return std::nullopt;

    Recipe of_the_model = recipe;
    of_the_model.health = Health::either;
    const Case probe{
        .model = *model,
        .request = {.layout = layout.value_or(Layout::uniform), .cache = CacheRequest()},
        .launch = serving ? std::nullopt : std::optional(Launch()),
        .serving = serving,
        .deployment = engine.empty() ? std::nullopt : std::optional(Deployment{engine, {}, {"--gpu=h100"}})};
    of_the_model.excluded &= reading_of(*model)->traits;
    if (!of_the_model.admits(probe)) return std::nullopt;
    recipe.around = std::move(model);
    recipe.published = Published::never;
    recipe.reaches_extremes = false;
    return recipe;
}

bool Recipe::admits(const Case& example) const {
    if (example.manifest() != nullptr) return admits_manifest(*this, example);
    if (std::ranges::count(formats, example.format()) == 0 || !has_health(example, health)) return false;
    if (example.machine() != nullptr)
        return (traits_of(example) & excluded).none() && is_served_as_wanted(example, *this);
    if (!has_wanted_size(example, *this)) return false;
    if (parameters && !is_within_a_quarter(parameters_of(example), *parameters)) return false;
    if (has_index && example.safetensors()->index != Index::weight_map) return false;
    if (has_banks && bank_layers(example).empty()) return false;
    if ((has_launch && !example.launch) || (reads_headers && example.request.sizes_only)) return false;
    if (!has_wanted_decoder(example, *this)) return false;
    if (layout && example.request.layout != *layout) return false;
    if (excluded.any() && (traits_of(example) & excluded).any()) return false;
    return is_served_as_wanted(example, *this);
}

std::optional<Case> generate(const Recipe& recipe, Choose choose) {
    Draw draw(std::move(choose), recipe.excluded);
    Case example = draw_case(draw, recipe);
    if (recipe.size == Recipe::Size::near_limit || recipe.has_launch) {
        if (!check_validity(example)) return std::nullopt;
        if (recipe.has_launch) {
            example.launch = draw_launch(draw, example);
        } else {
            grow_to_the_limit(draw, example);
        }
    }
    if (!check_validity(example) || !recipe.admits(example)) return std::nullopt;
    return example;
}

}  // namespace loadproof::cases
