#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "case/case.hpp"

namespace loadproof::cases {

enum class Feature : std::uint16_t {
#define FEATURE(name, meaning) name,
#include "case/features.inc"
#undef FEATURE
};

// Everything that is counted about a case: its features, its damage and its types, each under one name.
struct Trait {
    enum class Kind : std::uint8_t { feature, damage, type };

    std::string name;
    Kind kind;
    bool can_be_a_cause;  // False for what only describes a case, such as the plainest type.
    std::string meaning;  // A clause that can follow "when".
};

using Traits = std::bitset<512>;

[[nodiscard]] const std::vector<Trait>& all_traits();
[[nodiscard]] std::optional<std::size_t> trait_named(std::string_view name);
[[nodiscard]] std::size_t trait_of(Feature feature);
[[nodiscard]] std::size_t trait_of(DamageKind damage);
[[nodiscard]] std::size_t trait_of_dtype(std::string_view name);
[[nodiscard]] std::size_t trait_of_ggml_type(std::string_view name);

[[nodiscard]] Traits all_damage_traits();

// Those that come with being a whole model, or the plainest one.
[[nodiscard]] Traits traits_of_any_whole_model();

// Those that only a machine can have.
[[nodiscard]] Traits all_machine_traits();

// Those that only a case with a `serving` can have.
[[nodiscard]] Traits all_serving_traits();

template <class Kind>
[[nodiscard]] Traits traits_from(std::initializer_list<Kind> kinds) {
    Traits traits;
    for (const Kind kind : kinds) traits.set(trait_of(kind));
    return traits;
}

// Those that can be a cause. Of a case that has been shrunk, they are what its failure needs.
[[nodiscard]] Traits causes_among(Traits traits);

[[nodiscard]] std::vector<std::string> names_of(const Traits& traits);

}  // namespace loadproof::cases
