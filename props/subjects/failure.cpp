#include "subjects/failure.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace loadproof::subjects {
namespace {

constexpr auto fault_names = std::to_array<std::string_view>(
    {"false_admission", "undercount", "fail_open", "crash", "timeout", "violation", "not_monotone", "overcount",
     "false_denial", "false_refusal", "wrong_refusal", "no_answer"});

}  // namespace

std::string_view name_of(Fault fault) { return fault_names.at(std::to_underlying(fault)); }

std::optional<Fault> fault_named(std::string_view name) {
    const auto* found = std::ranges::find(fault_names, name);
    if (found == fault_names.end()) return std::nullopt;
    return static_cast<Fault>(found - fault_names.begin());
}

}  // namespace loadproof::subjects
