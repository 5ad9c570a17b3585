#include "runner/opening.hpp"

#include "case/config_types.hpp"

namespace loadproof::runner {
namespace {

using cases::Format;
using cases::Recipe;

// Each family's models and forms are taken in turn, so that every form comes round.
void add_published(std::vector<Recipe>& opening, Recipe recipe, std::size_t for_each_family) {
    const Format format = recipe.formats.front();
    recipe.published = Recipe::Published::only;
    std::size_t turn = 0;
    for (const cases::PublishedFamily& family : cases::published_families()) {
        const std::vector<const cases::Form*> forms = family.forms_in(format);
        if (forms.empty() || (recipe.has_banks && family.models.front().size("experts") == 0)) continue;
        if (!recipe.claims.cover(format, format == Format::gguf ? family.architecture : family.model_type)) continue;
        const std::size_t count = std::min(for_each_family, family.models.size());
        for (std::size_t each = 0; each < count; ++each) {
            recipe.published_model = &family.models[each * family.models.size() / count];
            recipe.form = forms[turn++ % forms.size()];
            opening.push_back(recipe);
        }
    }
}

void add_each_architecture(std::vector<Recipe>& opening, Recipe recipe) {
    const Format format = recipe.formats.front();
    recipe.published = Recipe::Published::never;
    const auto add = [&](const auto& all) {
        for (const auto& each : all) {
            if (recipe.claims.cover(format, each.name)) opening.emplace_back(recipe).architecture = each.name;
        }
    };
    format == Format::gguf ? add(cases::all_outlines()) : add(cases::all_config_types());
}

}  // namespace

std::vector<Recipe> opening_of(const laws::Law& law) {
    const Recipe& recipe = law.recipe;
    std::vector<Recipe> opening;
    if (!law.has_an_opening || recipe.around) return opening;
    const bool is_only_published = recipe.published == Recipe::Published::only;
    add_published(opening, recipe, is_only_published ? SIZE_MAX : 1 + (2 * std::size_t{recipe.serving.has_value()}));
    if (recipe.serving && !is_only_published) add_each_architecture(opening, recipe);
    return opening;
}

Case opening_case(const laws::Law& law, const Recipe& recipe, std::uint64_t number) {
    constexpr std::uint32_t attempts = 12;
    constexpr std::uint64_t no_users_seed = UINT64_MAX;
    auto drawn = cases::draw_from(random_for(law, no_users_seed, number), recipe, attempts);
    return drawn ? std::move(drawn->example) : ordinary_case(law, no_users_seed, number).example;
}

}  // namespace loadproof::runner
