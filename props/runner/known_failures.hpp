#pragma once

#include <cstdint>
#include <expected>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runner/finding.hpp"

namespace loadproof::runner {

// A fault that its owner knows of. Generated cases have no names, so it is told by its class and features, and its
// witness shows whether it is still there.
struct KnownFailure {
    std::string property;
    Symptom symptom;
    std::string reason;
    Case witness;
    std::optional<std::uint64_t> got;  // The wrong count for the witness. Any other is a new failure.
    Errors errors;                     // With none, it stands for an error of any size.
    std::string own_fields;            // What its owner has added, as JSON members with a comma after each.
};

inline constexpr std::uint64_t known_failures_version = 1;

// It keeps the fields that the owner of an earlier text has added beside the entries.
[[nodiscard]] std::string known_failures_text(std::span<const KnownFailure> entries, std::string_view earlier = "{}");
[[nodiscard]] std::expected<std::vector<KnownFailure>, std::string> parse_known_failures(std::string_view text);

}  // namespace loadproof::runner
