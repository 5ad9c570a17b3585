#pragma once

#include <cstdint>
#include <string>

#include "generate/case_gen.hpp"
#include "runner/harm/impact.hpp"
#include "runner/worker.hpp"

namespace loadproof::runner {

// How a fault shows: a class of failure, on the cases that have these traits.
struct Symptom {
    Fault fault{};
    Traits causes;

    // Whether a case has all the causes. Damages to one kind of file that must get one refusal count as one cause.
    [[nodiscard]] bool is_within(const Traits& traits) const;

    // Whether a failing case shows this again, as far as can be told without shrinking it.
    [[nodiscard]] bool explains(Fault other, const Traits& traits) const { return other == fault && is_within(traits); }

    // Whether the other is the same fault seen from another side: it cannot do without what is known to be broken.
    [[nodiscard]] bool accounts_for(const Symptom& other) const;

    bool operator==(const Symptom&) const = default;
};

// One fault, with the smallest case that shows it.
struct Finding {
    enum class Origin : std::uint8_t { campaign, shrinking, device };
    enum class Status : std::uint8_t { fresh, still, fixed };

    std::string property;
    std::string group;
    std::string statement;
    Case example;
    Failure failure;
    Traits causes;                   // What the smallest case still has, and so what the fault needs.
    std::uint64_t cases_before = 0;  // How many of the property's cases it took.
    bool is_confirmed = false;       // It failed again in a fresh process.
    Origin origin{};
    bool is_plainest = false;   // No case of its law is plainer.
    bool has_worsened = false;  // A known failure has its class and features, and smaller errors.
    Impact impact;
    std::optional<Harm> harm;
    Traits other_damages;  // Those that failed in the same way, and that it stands for.

    // Where a state is kept from run to run.
    std::optional<Status> status;
    std::string first_seen;   // The day.
    bool is_excused = false;  // This run does not ask it, or has it on its list of known failures.

    std::string path;  // Once saved.
    std::string replay_command;

    [[nodiscard]] Symptom symptom() const { return {.fault = failure.fault, .causes = causes}; }
    [[nodiscard]] bool fails_the_run() const { return status != Status::fixed && !is_excused; }
};

inline constexpr auto status_names = std::to_array<std::string_view>({"new", "still", "fixed"});

// The most harmful first: by the bytes that a published model is off, then what admits too much, then other wrong
// answers, and last what only rare damage shows.
void sort_by_harm(std::vector<Finding>& findings);

// A failure as it was seen, before it is shrunk.
[[nodiscard]] Finding first_sight_of(const Property& property, const Case& example, const Failure& failure);

struct Inquiry {
    std::function<void(const Finding&)> improved;  // It sees each smaller case on the way.
    std::function<bool(const Case&, const Failure&)>
        is_another_fault;  // The case does not shrink into a failure of which this is true.
    bool names_the_commonest_damage = false;
};

// Shrinks a failing case, keeping its class of failure, and confirms the result in a fresh process.
[[nodiscard]] Finding investigate(const Property& property, const cases::Drawn& failing, const Failure& failure,
                                  const Isolation& isolation, const Inquiry& inquiry = {});

}  // namespace loadproof::runner
