#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "runner/known_failures.hpp"

namespace loadproof::runner {

struct KnownResult {
    enum class Status : std::uint8_t { still_fails, fixed, changed, not_run, now_allowed };

    KnownFailure entry;
    Status status = Status::not_run;
    std::uint64_t hidden = 0;  // How many failing cases it stood for.
    Errors errors;             // Theirs, and its witness's.
};

[[nodiscard]] std::string_view name_of(KnownResult::Status status);

// A failing case, as far as it is known without shrinking it.
struct Sighting {
    std::string group;
    Failure failure;
    Traits traits;
    std::uint64_t fingerprint = 0;  // Zero unless a list of known failures is kept.
};

// Sorts a campaign's failures into faults, so that one fault is one finding, and a known one is none.
class Buckets {
public:
    // A strict buckets merges no two damages or classes, as a list of known failures needs: there, a merged one would
    // be hidden.
    explicit Buckets(bool is_strict = false) : is_strict_(is_strict) {}

    // Replays each one's witness.
    void expect(std::span<const KnownFailure> known, std::span<const Property> properties, const Isolation& isolation);

    struct Entry {
        bool is_known = false;
        std::size_t number = 0;  // Among the known failures, or among all findings so far.

        auto operator<=>(const Entry&) const = default;
    };

    // Null where the failure has to be shrunk before anything can be said.
    [[nodiscard]] std::optional<Entry> recognise(const Sighting& sighting) const;

    // Whether a fault that shows on the plainest case could make an error as large as this one.
    [[nodiscard]] bool is_within_reach(const std::string& group, const Failure& failure) const;

    // Whether it has the class and the features of a known failure, but an error that none of those has recorded.
    [[nodiscard]] bool is_worse_than_known(const Sighting& sighting) const;

    // It may merge with another. One from an earlier run has a status, and always stays.
    Entry add(Finding finding);

    void count(const Sighting& sighting, Entry entry);

    // In the order that they came.
    [[nodiscard]] std::vector<Finding*> findings();
    [[nodiscard]] const std::vector<KnownResult>& known() const { return known_; }

private:
    // A fault that needs nothing would explain every failure of its class. So it explains only errors of its own size.
    struct Reach {
        double bytes = 0;
        double share = 0;

        [[nodiscard]] static std::optional<Reach> of(const Failure& failure);
        [[nodiscard]] bool covers(const Failure& failure) const;
    };

    struct Seen {
        std::string group;
        Symptom symptom;
        Entry entry;
        std::optional<Reach> reach;
    };

    [[nodiscard]] std::vector<Entry> explanations_of(const Sighting& sighting) const;
    [[nodiscard]] bool is_as_recorded(const Seen& seen, const Sighting& sighting) const;
    [[nodiscard]] bool stands_for(const Seen& seen, const Finding& other) const;
    [[nodiscard]] bool may_merge(const Symptom& seen, const Symptom& other) const;
    void take_over_others(const Seen& added);
    void charge(const Sighting& sighting, std::size_t otherwise);
    void count_again();

    bool is_strict_;
    std::vector<Seen> seen_;
    std::vector<KnownResult> known_;
    std::deque<std::optional<Finding>> findings_;  // Null once another has taken it over.

    // A new finding may explain earlier failures too. They are counted again, so that no impact depends on their order.
    std::vector<std::pair<Sighting, std::size_t>> counted_;
};

}  // namespace loadproof::runner
