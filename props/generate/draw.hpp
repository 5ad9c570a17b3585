#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <iterator>

#include "case/traits.hpp"

namespace loadproof::cases {

// The one thing that a generator asks of its source, be it RapidCheck or a fuzzer's bytes: a number below a bound.
// Zero is always the plainest choice, so a source that has run dry may answer that for ever.
using Choose = std::function<std::uint64_t(std::uint64_t bound)>;

// The choices that generators are written in.
class Draw {
public:
    // Each case switches a share of the features off, so that rare ones also occur without the common ones.
    Draw(Choose choose, const Traits& excluded)
        : choose_(std::move(choose)), excluded_(excluded), off_in_four_(below(4)) {}

    std::uint64_t below(std::uint64_t bound) { return bound <= 1 ? 0 : choose_(bound); }
    std::uint64_t between(std::uint64_t least, std::uint64_t most) { return least + below(most - least + 1); }
    bool one_in(std::uint64_t odds) { return below(odds) == odds - 1; }

    // As likely to have any one number of digits as another.
    std::uint64_t up_to(std::uint64_t most) {
        const std::uint64_t bits = between(1, static_cast<std::uint64_t>(std::bit_width(most)));
        return between(std::uint64_t{1} << (bits - 1), std::min(most, (std::uint64_t{1} << bits) - 1));
    }

    template <class Items>
    const auto& one_of(const Items& items) {
        return *std::next(std::begin(items), static_cast<std::ptrdiff_t>(below(std::size(items))));
    }

    template <class T>
    T one_of(std::initializer_list<T> items) {
        return one_of<std::initializer_list<T>>(items);
    }

    // True one time in `odds`, unless the feature is off for this case.
    bool wants(Feature feature, std::uint64_t odds) {
        const std::size_t trait = trait_of(feature);
        if (!is_decided_[trait]) is_off_[trait] = !allows(trait) || below(4) < off_in_four_;
        is_decided_[trait] = true;
        return !is_off_[trait] && one_in(odds);
    }

    [[nodiscard]] bool allows(std::size_t trait) const { return !excluded_[trait]; }
    [[nodiscard]] bool allows(Feature feature) const { return allows(trait_of(feature)); }

private:
    Choose choose_;
    Traits excluded_;
    std::uint64_t off_in_four_;
    Traits is_decided_;
    Traits is_off_;
};

}  // namespace loadproof::cases
