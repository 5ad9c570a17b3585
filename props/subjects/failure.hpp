#pragma once

#include <optional>

#include "core/result.hpp"

namespace loadproof::subjects {

// From the most harmful to the least.
enum class Fault : std::uint8_t {
    false_admission,
    undercount,
    fail_open,  // A number for a checkpoint that must be refused.
    crash,
    timeout,
    violation,  // A broken law that is not about one number.
    not_monotone,
    overcount,
    false_denial,
    false_refusal,
    wrong_refusal,  // Refused, but with another code.
    no_answer,      // A rehearsal that shows nothing. It is counted, and is no finding.
};

[[nodiscard]] std::string_view name_of(Fault fault);
[[nodiscard]] std::optional<Fault> fault_named(std::string_view name);

struct Failure {
    Fault fault{};
    std::string detail;
    std::optional<std::uint64_t> expected;
    std::optional<std::uint64_t> got;
};

using Outcome = std::expected<void, Failure>;

template <class... Arguments>
[[nodiscard]] std::unexpected<Failure> fail(Fault fault, fmt::format_string<Arguments...> detail,
                                            Arguments&&... arguments) {
    return std::unexpected(
        Failure{.fault = fault, .detail = fmt::format(detail, std::forward<Arguments>(arguments)...)});
}

}  // namespace loadproof::subjects
