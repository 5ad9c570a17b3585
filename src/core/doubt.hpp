#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/result.hpp"

namespace loadproof {

// A warning that the launch may need more than the figure. No plan fits until each doubt about it is accepted.
enum class Doubt : std::uint8_t {
    adapter_alone,
    layers_missing,
    other_weights_preferred,
    widened_at_load,
    cache_of_another_engine,
};

inline constexpr auto doubt_names = std::to_array<std::string_view>(
    {"adapter_alone", "layers_missing", "other_weights_preferred", "widened_at_load", "cache_of_another_engine"});

[[nodiscard]] inline std::string_view name_of(Doubt doubt) { return doubt_names.at(std::to_underlying(doubt)); }

// Null for the code of any other warning.
[[nodiscard]] inline std::optional<Doubt> doubt_named(std::string_view code) {
    const auto* found = std::ranges::find(doubt_names, code);
    if (found == doubt_names.end()) return std::nullopt;
    return static_cast<Doubt>(found - doubt_names.begin());
}

// Each once.
[[nodiscard]] inline std::vector<Doubt> doubts_among(std::span<const Warning> warnings) {
    std::vector<Doubt> found;
    for (const Warning& warning : warnings) {
        const auto doubt = doubt_named(warning.code);
        if (doubt && std::ranges::count(found, *doubt) == 0) found.push_back(*doubt);
    }
    return found;
}

[[nodiscard]] inline Warning warning_of(Doubt doubt, std::string message) {
    return {.code = name_of(doubt), .message = std::move(message)};
}

}  // namespace loadproof
