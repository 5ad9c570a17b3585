#include "case/traits.hpp"

#include <algorithm>

#include "case/types.hpp"

namespace loadproof::cases {
namespace {

constexpr auto features = std::to_array<std::pair<std::string_view, const char*>>({
#define FEATURE(name, meaning) {#name, meaning},
#include "case/features.inc"
#undef FEATURE
});

constexpr std::size_t first_damage = features.size();
constexpr std::size_t first_dtype = first_damage + all_damages.size();
constexpr std::size_t first_ggml_type = first_dtype + dtypes.size();
static_assert(first_ggml_type + ggml_types.size() <= Traits().size());

std::vector<Trait> list_traits() {
    using enum Trait::Kind;
    constexpr auto descriptions = std::to_array<std::string_view>(
        {"only_subfolders", "exact_fit", "denied", "stated_key_type", "stated_value_type", "published_shape"});
    std::vector<Trait> traits;
    traits.reserve(Traits().size());
    for (const auto& [name, meaning] : features)
        traits.push_back({std::string(name), feature, std::ranges::count(descriptions, name) == 0, meaning});
    for (const DamageFacts& facts : all_damages)
        traits.push_back({std::string(facts.name), damage, true, std::string(facts.meaning)});
    const auto add_type = [&traits](const std::string& prefix, std::string_view name, bool is_plain) {
        traits.push_back({prefix + std::string(name), type, !is_plain, "a tensor has the type " + std::string(name)});
    };
    for (const Dtype& each : dtypes) add_type("dtype_", each.name, each.name == "U8");
    for (const GgmlType& each : ggml_types) add_type("ggml_", each.name, each.name == "F32" || each.name == "F16");
    return traits;
}

}  // namespace

const std::vector<Trait>& all_traits() {
    static const std::vector<Trait> traits = list_traits();
    return traits;
}

std::optional<std::size_t> trait_named(std::string_view name) {
    const auto found = std::ranges::find(all_traits(), name, &Trait::name);
    if (found == all_traits().end()) return std::nullopt;
    return found - all_traits().begin();
}

std::size_t trait_of(Feature feature) { return std::to_underlying(feature); }
std::size_t trait_of(DamageKind damage) { return first_damage + std::to_underlying(damage); }

std::size_t trait_of_dtype(std::string_view name) {
    return first_dtype + static_cast<std::size_t>(&dtype_named(name) - dtypes.data());
}

std::size_t trait_of_ggml_type(std::string_view name) {
    return first_ggml_type + static_cast<std::size_t>(&ggml_type_named(name) - ggml_types.data());
}

Traits all_damage_traits() {
    Traits traits;
    for (const DamageFacts& damage : all_damages) traits.set(trait_of(damage.kind));
    return traits;
}

Traits traits_of_any_whole_model() {
    using enum Feature;
    return traits_from({whole_model, cache, dense_model, no_index}).set(trait_of_dtype("BF16"));
}

Traits all_machine_traits() {
    Traits traits;
    for (std::size_t trait = trait_of(Feature::page_cache); trait < trait_of(Feature::stated_key_type); ++trait)
        traits.set(trait);
    return traits;
}

Traits all_serving_traits() {
    Traits traits;
    for (std::size_t trait = trait_of(Feature::stated_key_type); trait < first_damage; ++trait) traits.set(trait);
    return traits;
}

Traits causes_among(Traits traits) {
    for (std::size_t i = 0; i < all_traits().size(); ++i) {
        if (!all_traits()[i].can_be_a_cause) traits.reset(i);
    }
    return traits;
}

std::vector<std::string> names_of(const Traits& traits) {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < all_traits().size(); ++i) {
        if (traits[i]) names.push_back(all_traits()[i].name);
    }
    return names;
}

}  // namespace loadproof::cases
