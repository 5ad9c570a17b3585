#include "report/colour.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace loadproof {

std::string coloured(std::string_view report) {
    constexpr int red = 31;
    constexpr int green = 32;
    constexpr int yellow = 33;
    constexpr auto colours = std::to_array<std::pair<std::string_view, int>>({
        {"fits", green},
        {"confirmed", green},
        {"host_confirmed", green},
        {"passed", green},
        {"held", green},
        {"does not fit", red},
        {"does_not_fit", red},
        {"refuted", red},
        {"failed", red},
        {"BROKEN", red},
        {"warning:", yellow},
        {"undecided", yellow},
        {"inconclusive", yellow},
        {"unavailable", yellow},
    });

    std::string text;
    while (!report.empty()) {
        std::string_view line = report.substr(0, std::min(report.find('\n'), report.size() - 1) + 1);
        report.remove_prefix(line.size());
        const auto* found =
            std::ranges::find_if(colours, [line](const auto& each) { return line.starts_with(each.first); });
        if (found != colours.end()) {
            text += fmt::format("\x1b[1;{}m{}\x1b[0m", found->second, found->first);
            line.remove_prefix(found->first.size());
        }
        text += line;
    }
    return text;
}

}  // namespace loadproof
