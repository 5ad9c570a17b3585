#include "engines/interface/engine_report.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "report/json_report.hpp"

namespace loadproof {

void write_footprint(JsonWriter& json, const Plan& plan) {
    write_admission(json, plan);
    write_allocations(json, plan, true);
}

std::string command_line(const std::vector<std::string>& words) {
    return fmt::format("{}\n", fmt::join(words | std::views::transform(shell_word), " "));
}

}  // namespace loadproof
