#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "subjects/failure.hpp"

namespace loadproof::runner {

// A wrong count, on the case that has this fingerprint.
struct Error {
    std::uint64_t fingerprint = 0;
    std::uint64_t expected = 0;
    std::uint64_t got = 0;

    [[nodiscard]] static std::optional<Error> of(const subjects::Failure& failure, std::uint64_t fingerprint);
    [[nodiscard]] std::uint64_t bytes() const { return std::max(expected, got) - std::min(expected, got); }

    // By how many times the smaller of the two counts it is off.
    [[nodiscard]] double times() const {
        return static_cast<double>(bytes()) / static_cast<double>(std::max<std::uint64_t>(std::min(expected, got), 1));
    }
};

// The errors that one fault has made. Past a few hundred, only those that are the largest so far are kept.
class Errors {
public:
    void add(const Error& error);

    // With some leeway, in bytes or in proportion.
    [[nodiscard]] bool cover(const Error& error) const;
    [[nodiscard]] bool were_smaller_on_its_case(const Error& error) const;

    [[nodiscard]] const std::vector<Error>& all() const { return all_; }

private:
    std::vector<Error> all_;
    std::uint64_t most_bytes_ = 0;
    double most_times_ = 0;
};

// What a fault does to the published model that it does most to.
struct Harm {
    std::string model;
    std::uint64_t expected = 0;
    std::uint64_t got = 0;
    std::optional<std::uint64_t> context;

    [[nodiscard]] std::uint64_t bytes() const { return Error{0, expected, got}.bytes(); }
};

// How often and how badly a fault showed, before any case was shrunk.
struct Impact {
    std::uint64_t hits = 0;
    std::optional<double> worst_ratio;  // Of what it gave to what is right, at its farthest from 1.
    bool is_shared = false;             // That ratio is of a case which another fault may have had a hand in.
    Errors errors;                      // Only where a list of known failures is kept.

    [[nodiscard]] static Impact of(const subjects::Failure& failure, bool is_shared = false) {
        const bool is_a_count =
            failure.fault == subjects::Fault::undercount || failure.fault == subjects::Fault::overcount;
        if (!is_a_count || !failure.got || failure.expected.value_or(0) == 0) return {.hits = 1};
        return {1, static_cast<double>(*failure.got) / static_cast<double>(*failure.expected), is_shared};
    }

    [[nodiscard]] double worst_error() const { return std::abs(worst_ratio.value_or(1) - 1); }

    void add(const Impact& other) {
        hits += other.hits;
        for (const Error& error : other.errors.all()) errors.add(error);
        if (!other.worst_ratio) return;
        if (worst_ratio && std::pair(!other.is_shared, other.worst_error()) <= std::pair(!is_shared, worst_error()))
            return;
        worst_ratio = other.worst_ratio;
        is_shared = other.is_shared;
    }
};

}  // namespace loadproof::runner
