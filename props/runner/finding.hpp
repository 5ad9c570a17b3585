#pragma once

#include <cstdint>
#include <string>

#include "generate/case_gen.hpp"
#include "runner/worker.hpp"

namespace loadproof::runner {

// How a fault shows: a class of failure, on the cases that have these traits.
struct Symptom {
    Fault fault{};
    Traits causes;

    // Whether a case has all the causes. Damages that must get the same refusal count as one cause.
    [[nodiscard]] bool is_within(const Traits& traits) const;

    // Whether a failing case shows this again, as far as can be told without shrinking it.
    [[nodiscard]] bool explains(Fault other, const Traits& traits) const { return other == fault && is_within(traits); }

    // Whether the other is the same fault seen from another side: it cannot do without what is known to be broken.
    [[nodiscard]] bool accounts_for(const Symptom& other) const;
};

// One fault, with the smallest case that shows it.
struct Finding {
    enum class Origin : std::uint8_t { campaign, shrinking, device };

    std::string property;
    std::string group;
    std::string statement;
    Case example;
    Failure failure;
    Traits causes;                   // What the smallest case still has, and so what the fault needs.
    std::uint64_t cases_before = 0;  // How many of the property's cases it took.
    bool is_confirmed = false;       // It failed again in a fresh process.
    Origin origin{};

    std::string path;  // Once saved.
    std::string replay_command;

    [[nodiscard]] Symptom symptom() const { return {.fault = failure.fault, .causes = causes}; }
};

// A failure as it was seen, before it is shrunk.
[[nodiscard]] Finding first_sight_of(const Property& property, const Case& example, const Failure& failure);

// Shrinks a failing case, keeping its class of failure, and confirms the result in a fresh process. `improved` sees
// each smaller case on the way.
[[nodiscard]] Finding investigate(const Property& property, const cases::Drawn& failing, const Failure& failure,
                                  const Isolation& isolation, const std::function<void(const Finding&)>& improved = {});

}  // namespace loadproof::runner
