#pragma once

#include <cstdint>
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
};

[[nodiscard]] std::string_view name_of(KnownResult::Status status);

// Sorts a campaign's failures into faults, so that one fault is one finding, and a known one is none.
class Casebook {
public:
    // Replays each known failure's witness. A strict casebook merges no two damages or classes, as a list of known
    // failures needs: there, a merged one would be hidden.
    Casebook(std::span<const Property> properties, std::span<const KnownFailure> known, bool is_strict,
             const Isolation& isolation);

    enum class Entry : std::uint8_t { known, finding };

    // Null where the failure has to be shrunk before anything can be said.
    [[nodiscard]] std::optional<Entry> recognise(const Property& property, Fault fault, const Traits& traits);

    Entry add(Finding finding);

    [[nodiscard]] std::vector<Finding>& findings() { return findings_; }  // The most harmful first.
    [[nodiscard]] const std::vector<KnownResult>& known() const { return known_; }

private:
    struct Seen {
        std::string group;
        Symptom symptom;
        std::optional<std::size_t> known;
    };

    Entry count(const Seen& seen);
    [[nodiscard]] bool may_merge(const Symptom& seen, const Symptom& other) const;

    bool is_strict_;

    std::vector<Seen> seen_;
    std::vector<Finding> findings_;
    std::vector<KnownResult> known_;
};

}  // namespace loadproof::runner
