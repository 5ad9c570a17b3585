#include "laws/law.hpp"

#include <algorithm>
#include <array>

namespace loadproof::laws {
namespace {

constexpr auto fault_names = std::to_array<std::string_view>(
    {"undercount", "fail_open", "crash", "timeout", "violation", "overcount", "false_refusal", "wrong_refusal"});

}  // namespace

std::string_view name_of(Fault fault) { return fault_names.at(std::to_underlying(fault)); }

std::optional<Fault> fault_named(std::string_view name) {
    const auto* found = std::ranges::find(fault_names, name);
    if (found == fault_names.end()) return std::nullopt;
    return static_cast<Fault>(found - fault_names.begin());
}

const std::vector<Law>& all_laws() {
    static const std::vector<Law> laws = [] {
        std::vector<Law> all;
        for (const auto& group :
             {index_laws(), bank_laws(), plan_laws(), cache_laws(), report_laws(), doubt_laws(), remote_laws()})
            all.insert(all.end(), group.begin(), group.end());
        return all;
    }();
    return laws;
}

const Law* law_named(std::string_view name) {
    const auto found = std::ranges::find(all_laws(), name, &Law::name);
    return found == all_laws().end() ? nullptr : &*found;
}

}  // namespace loadproof::laws
