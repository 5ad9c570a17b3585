#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <iterator>
#include <source_location>

#include "case/traits.hpp"

namespace loadproof::cases {

// Where in the generators a choice is made. One call may take two steps.
struct Site {
    std::string_view file;
    std::uint32_t line = 0;
    std::uint32_t column = 0;
    std::uint32_t step = 0;

    auto operator<=>(const Site&) const = default;
};

// The one thing that a generator asks of its source, be it RapidCheck, a fuzzer's bytes or a recording: a number below
// a bound. Zero is always the plainest choice, so a source that has run dry may answer that for ever.
using Choose = std::function<std::uint64_t(std::uint64_t bound, const Site& site)>;

// The choices that generators are written in.
class Draw {
public:
    using At = std::source_location;

    // Each case switches a share of the features off, so that rare ones also occur without the common ones.
    Draw(Choose choose, const Traits& excluded)
        : choose_(std::move(choose)), excluded_(excluded), off_in_four_(below(4)) {}

    std::uint64_t below(std::uint64_t bound, At at = At::current(), std::uint32_t step = 0) {
        return bound <= 1 ? 0 : choose_(bound, {at.file_name(), at.line(), at.column(), step});
    }
    std::uint64_t between(std::uint64_t least, std::uint64_t most, At at = At::current()) {
        return least + below(most - least + 1, at);
    }
    bool one_in(std::uint64_t odds, At at = At::current()) { return below(odds, at) == odds - 1; }

    // As likely to have any one number of digits as another.
    std::uint64_t up_to(std::uint64_t most, At at = At::current()) {
        const std::uint64_t bits = 1 + below(static_cast<std::uint64_t>(std::bit_width(most)), at, 1);
        return between(std::uint64_t{1} << (bits - 1), std::min(most, (std::uint64_t{1} << bits) - 1), at);
    }

    template <class Items>
    const auto& one_of(const Items& items, At at = At::current()) {
        return *std::next(std::begin(items), static_cast<std::ptrdiff_t>(below(std::size(items), at)));
    }

    template <class T>
    T one_of(std::initializer_list<T> items, At at = At::current()) {
        return one_of<std::initializer_list<T>>(items, at);
    }

    // True one time in `odds`, unless the feature is off for this case.
    bool wants(Feature feature, std::uint64_t odds, At at = At::current()) {
        const std::size_t trait = trait_of(feature);
        if (!is_decided_[trait]) is_off_[trait] = !allows(trait) || below(4, at, 1) < off_in_four_;
        is_decided_[trait] = true;
        return !is_off_[trait] && one_in(odds, at);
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
