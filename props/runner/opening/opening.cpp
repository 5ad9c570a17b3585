#include "runner/opening/opening.hpp"

#include "case/config_types.hpp"
#include "case/model_facts.hpp"
#include "case_file/validity.hpp"
#include "opening_text.hpp"
#include "subjects/serving.hpp"

namespace loadproof::runner {
namespace {

using cases::Format;
using cases::Recipe;

// Each family's models and forms are taken in turn, so that every form comes round.
void add_published(std::vector<Opener>& opening, Recipe recipe, std::size_t for_each_family) {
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
            opening.emplace_back(recipe);
        }
    }
}

void add_each_architecture(std::vector<Opener>& opening, Recipe recipe) {
    const Format format = recipe.formats.front();
    recipe.published = Recipe::Published::never;
    const auto add = [&](const auto& all) {
        for (const auto& each : all) {
            recipe.architecture = each.name;
            if (recipe.claims.cover(format, each.name)) opening.emplace_back(recipe);
        }
    };
    format == Format::gguf ? add(cases::all_outlines()) : add(cases::all_config_types());
}

// A loader finds its files in several ways, and may check them in only one.
void add_each_damage(std::vector<Opener>& opening, const Recipe& recipe) {
    using enum cases::Feature;
    for (const cases::DamageFacts& damage : cases::all_damages) {
        const std::size_t trait = cases::trait_of(damage.kind);
        if (cases::format_of(damage.scope) != recipe.formats.front() || recipe.excluded[trait]) continue;
        Recipe damaged = recipe;
        damaged.health = Recipe::Health::damaged;
        damaged.excluded |= cases::all_damage_traits().reset(trait);
        opening.emplace_back(damaged);

        std::vector<cases::Feature> ways;
        if (damage.scope == cases::Scope::part) ways = {split};
        if (damage.scope == cases::Scope::shard && damage.shows == cases::Shows::by_stat)
            ways = {no_index, odd_numbering, numbered_from_zero, subfolder};
        if (damage.scope == cases::Scope::shard && ways.empty()) ways = {no_index};
        for (const cases::Feature way : ways) {
            damaged.can_be_served = [way](const Case& example) {
                return cases::traits_of(example).test(cases::trait_of(way));
            };
            if (!recipe.excluded[cases::trait_of(way)]) opening.emplace_back(damaged);
        }

        // Here neither an index nor a number tells that a file is missing.
        const cases::Traits listed = cases::traits_from({no_index, several_files});
        damaged.excluded |= cases::traits_from({numbered});
        damaged.can_be_served = [listed](const Case& example) { return (listed & ~cases::traits_of(example)).none(); };
        if (damage.scope == cases::Scope::shard && (listed & recipe.excluded).none()) opening.emplace_back(damaged);
    }
}

// A served case is put on the law's GPUs, without the settings that its subject is not told.
void add_distilled(std::vector<Opener>& opening, const Recipe& recipe) {
    for (const cases::CaseFile& file : distilled_cases()) {
        Case example = file.example;
        if (example.serving.has_value() != recipe.serving.has_value()) continue;
        if (example.serving) {
            example.serving->engine = recipe.serving->engine;
            example.serving->gpus = recipe.serving->gpus;
            example.serving->first_gpu %= recipe.serving->gpus;
            subjects::leave_out(recipe.excluded, example);
        }
        if (cases::check_validity(example) && recipe.admits(example)) opening.emplace_back(std::move(example));
    }
}

// Each feature comes alone at first, so that no fault hides behind another. A reader has code of its own for a cgroup
// with no limit, for v1 and for an integrated GPU, so what bears on those comes again with each.
std::vector<Opener> plainest_machines(const Recipe& recipe) {
    using enum cases::Feature;
    std::vector<Case> machines{{.model = cases::PhysicalMachine()}};
    const auto add = [&machines](const Recipe& narrowed, const cases::Traits& wanted) {
        const std::map<std::string, Case> plainest = plainest_cases(narrowed, wanted);
        for (const std::string& name : cases::names_of(wanted)) {
            if (plainest.contains(name) && std::ranges::count(machines, plainest.at(name)) == 0)
                machines.push_back(plainest.at(name));
        }
    };
    const auto add_with = [&](const cases::Traits& needed, const cases::Traits& wanted) {
        Recipe narrowed = recipe;
        narrowed.can_be_served = [needed](const Case& example) { return (needed & ~cases::traits_of(example)).none(); };
        if ((needed & recipe.excluded).none()) add(narrowed, wanted & ~recipe.excluded);
    };
    Recipe limited = recipe;
    limited.excluded.set(cases::trait_of(unlimited_cgroup));
    add(limited, cases::all_machine_traits());
    add_with(cases::traits_from({unlimited_cgroup}),
             cases::traits_from({unlimited_cgroup, cgroup_cache, nested_cgroup, cgroup_v1}));
    add_with(cases::traits_from({cgroup_limit, cgroup_v1}),
             cases::traits_from({cgroup_cache, over_limit, nested_cgroup, parent_limit, sibling_usage, child_cache,
                                 below_mounted_root, tighter_parent}));
    add_with(cases::traits_from({integrated_gpu}), cases::traits_from({page_cache, swap, cgroup_limit}));
    return {machines.begin(), machines.end()};
}

}  // namespace

std::span<const cases::CaseFile> distilled_cases() {
    static const auto all = [] {
        std::vector<cases::CaseFile> files;
        files.reserve(opening_lines.size());
        for (const std::string_view line : opening_lines) files.push_back(cases::parse_case_file(line).value());
        return files;
    }();
    return all;
}

std::vector<Opener> opening_of(const laws::Law& law) {
    const Recipe& recipe = law.recipe;
    std::vector<Opener> opening;
    if (!law.has_an_opening || recipe.around) return opening;
    if (recipe.formats.front() == Format::machine) return plainest_machines(recipe);
    add_distilled(opening, recipe);
    if (recipe.health == Recipe::Health::damaged) add_each_damage(opening, recipe);
    if (recipe.published == Recipe::Published::only && recipe.health == Recipe::Health::healthy) {
        add_published(opening, recipe, SIZE_MAX);
    } else if (recipe.published == Recipe::Published::among_others) {
        add_published(opening, recipe, recipe.serving ? 3 : 1);
        if (recipe.serving) add_each_architecture(opening, recipe);
    }
    return opening;
}

Case opening_case(const laws::Law& law, const Opener& opener, std::uint64_t number) {
    if (const Case* distilled = std::get_if<Case>(&opener)) return *distilled;
    const auto& recipe = std::get<Recipe>(opener);
    // A published shape takes far longer to draw than anything else.
    const std::uint32_t attempts = recipe.published_model != nullptr ? 12 : (recipe.serving ? 100 : 300);
    constexpr std::uint64_t no_users_seed = UINT64_MAX;
    auto drawn = cases::draw_from(random_for(law, no_users_seed, number), recipe, attempts);
    return drawn ? std::move(drawn->example) : ordinary_case(law, no_users_seed, number).example;
}

}  // namespace loadproof::runner
