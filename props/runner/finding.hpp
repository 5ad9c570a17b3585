#pragma once

#include <cstdint>
#include <string>

#include "runner/worker.hpp"

namespace loadproof::runner {

// One fault, with the smallest case that shows it.
struct Finding {
    enum class Origin : std::uint8_t { campaign, device };

    std::string property;
    std::string statement;
    Case example;
    Failure failure;
    Traits causes;                   // What the smallest case still has, and so what the fault needs.
    std::uint64_t cases_before = 0;  // How many of the property's cases it took.
    bool is_confirmed = false;       // It failed again in a fresh process.

    Origin origin{};

    std::string path;  // Once saved.
    std::string replay_command;

    // Whether a failing case shows this fault again, as far as can be told without shrinking it.
    [[nodiscard]] bool explains(Fault fault, const Traits& traits) const {
        return fault == failure.fault && (causes & ~traits).none();
    }
};

// Shrinks a failing case, keeping its class of failure. Every attempt runs in a fresh process.
[[nodiscard]] Finding investigate(const Property& property, const Case& example, const Failure& failure,
                                  const Isolation& isolation);

}  // namespace loadproof::runner
