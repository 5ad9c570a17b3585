#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "subjects/failure.hpp"

namespace loadproof::runner {

// How often and how badly a fault showed, before any case was shrunk.
struct Impact {
    std::uint64_t hits = 0;
    std::optional<double> worst_ratio;  // Of what it gave to what is right, at its farthest from 1.
    bool is_shared = false;             // That ratio is of a case which another fault may have had a hand in.

    [[nodiscard]] static Impact of(const subjects::Failure& failure, bool is_shared = false) {
        const bool is_a_count =
            failure.fault == subjects::Fault::undercount || failure.fault == subjects::Fault::overcount;
        if (!is_a_count || !failure.got || failure.expected.value_or(0) == 0) return {.hits = 1};
        return {1, static_cast<double>(*failure.got) / static_cast<double>(*failure.expected), is_shared};
    }

    [[nodiscard]] double worst_error() const { return std::abs(worst_ratio.value_or(1) - 1); }

    void add(const Impact& other) {
        hits += other.hits;
        if (!other.worst_ratio) return;
        if (worst_ratio && std::pair(!other.is_shared, other.worst_error()) <= std::pair(!is_shared, worst_error()))
            return;
        worst_ratio = other.worst_ratio;
        is_shared = other.is_shared;
    }
};

}  // namespace loadproof::runner
