#pragma once

#include <set>

#include "render/image.hpp"

// What must be said beside the numbers.
namespace loadproof::cases {

struct TrueWarnings {
    std::set<std::string_view> due;
    std::set<std::string_view>
        allowed;  // These turn on something that the case leaves to chance, such as a header's length.
};

// Those that say that a launch may need more. For a healthy case.
[[nodiscard]] TrueWarnings true_doubts(const Case& example);

// All of them, for a healthy case and its own image.
[[nodiscard]] TrueWarnings true_warnings(const Case& example, const Image& image);

// Null where the damage lies in no one file.
[[nodiscard]] std::optional<std::string> damaged_file(const Case& example);

}  // namespace loadproof::cases
