#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "generate/recipe.hpp"
#include "outside/question.hpp"

// What it is fair to ask of someone else's estimator. docs/your-estimator.md lists where either answer passes.
namespace loadproof::outside {

enum class Profile : std::uint8_t { full, stat_only };

struct Tolerance {
    struct Margin {
        std::uint64_t bytes = 0;
        double share = 0;

        [[nodiscard]] std::uint64_t of(std::uint64_t count) const {
            return bytes + static_cast<std::uint64_t>(share * static_cast<double>(count));
        }
    };

    Margin under;
    Margin over;

    // Takes in "1%", "4KiB", "over=1%" or "under=0,over=1MiB".
    [[nodiscard]] std::expected<void, std::string> add(std::string_view text);
};

struct Terms {
    cases::Format format{};
    Quantity quantity{};
    cases::Layout layout{};
    Profile profile{};
    Tolerance tolerance;
    cases::Traits without;
};

// Whether that quantity can be asked of that format.
[[nodiscard]] bool goes_with(Quantity quantity, cases::Format format, Profile profile);

// The traits whose names match a glob.
[[nodiscard]] cases::Traits traits_matching(const std::string& pattern);

enum class Demand : std::uint8_t { count, refusal, either };

// The cases that make that demand, or null where the terms leave none. A recipe for `either` also gives healthy ones.
[[nodiscard]] std::optional<cases::Recipe> recipe_for(const Terms& terms, Demand demand);

// What the terms allow for one case.
struct Allowed {
    std::uint64_t count = 0;  // Of the intact model.
    std::vector<std::uint64_t> other_counts;
    bool may_refuse = false;
    bool may_count = true;
    bool may_count_anything = false;
};

[[nodiscard]] Allowed allowed_for(const cases::Case& example, const Terms& terms);

}  // namespace loadproof::outside
