#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"
#include "generate/recipe.hpp"

namespace loadproof::laws {

using cases::Case;
using cases::Recipe;

// From the most harmful to the least, which is the order in which findings are shown.
enum class Fault : std::uint8_t {
    undercount,
    fail_open,  // A number for a checkpoint that must be refused.
    crash,
    timeout,
    violation,  // A broken law that is not about one number.
    overcount,
    false_refusal,
    wrong_refusal,  // Refused, but with another code.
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
[[nodiscard]] std::unexpected<Failure> fail(Fault fault, fmt::format_string<const Arguments&...> detail,
                                            const Arguments&... arguments) {
    return std::unexpected(Failure{.fault = fault, .detail = fmt::format(detail, arguments...)});
}

struct Subject;

// Written once, and driven by campaigns, replay and fuzzers alike.
struct Law {
    std::string_view name;
    std::string_view statement;
    Recipe recipe;
    Outcome (*check)(const Subject& subject, const Case& example);
    bool runs_the_loader = false;
};

[[nodiscard]] const std::vector<Law>& all_laws();
[[nodiscard]] const Law* law_named(std::string_view name);

[[nodiscard]] std::vector<Law> index_laws();
[[nodiscard]] std::vector<Law> bank_laws();
[[nodiscard]] std::vector<Law> plan_laws();
[[nodiscard]] std::vector<Law> cache_laws();
[[nodiscard]] std::vector<Law> report_laws();
[[nodiscard]] std::vector<Law> doubt_laws();
[[nodiscard]] std::vector<Law> remote_laws();

}  // namespace loadproof::laws
