#include "case/paths.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

#include <fmt/core.h>

namespace loadproof::cases {

std::string inside(std::string_view folder, std::string_view name) {
    return fmt::format("{}{}{}", folder, folder.empty() || name.empty() ? "" : "/", name);
}

std::string parent_of(std::string_view path) {
    return std::string(path.substr(0, path.contains('/') ? path.rfind('/') : 0));
}

std::string last_step_of(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::vector<std::string_view> steps_of(std::string_view text, char separator) {
    std::vector<std::string_view> steps;
    for (const auto& step : std::views::split(text, separator)) steps.emplace_back(step.begin(), step.end());
    return steps;
}

std::string plain_path(std::string_view relative) {
    std::string plain;
    for (const std::string_view step : steps_of(relative, '/')) {
        const bool can_climb = step == ".." && !plain.empty() && last_step_of(plain) != "..";
        if (step != ".") plain = can_climb ? parent_of(plain) : inside(plain, step);
    }
    return plain;
}

std::optional<std::uint64_t> number_in(std::string_view digits) {
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    return error == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

std::optional<SetMember> SetMember::named(std::string_view name) {
    constexpr std::size_t digits = 5;
    constexpr std::string_view of = "-of-";
    const std::size_t middle = name.rfind(of);
    if (middle == std::string_view::npos || middle <= digits || name[middle - digits - 1] != '-') return std::nullopt;
    const std::string_view after = name.substr(middle + of.size());
    if (after.find('.') != digits) return std::nullopt;
    const auto number = number_in(name.substr(middle - digits, digits));
    const auto count = number_in(after.substr(0, digits));
    if (!number || !count || *number == 0 || *number > *count) return std::nullopt;
    return SetMember{std::string(name.substr(0, middle - digits)), *number, *count, std::string(after.substr(digits))};
}

std::string SetMember::name() const { return fmt::format("{}{:05}-of-{:05}{}", before, number, count, extension); }

std::vector<std::string> SetMember::whole_set() const {
    std::vector<std::string> names;
    SetMember member = *this;
    for (member.number = 1; member.number <= count; ++member.number) names.push_back(member.name());
    return names;
}

std::optional<LayerPlace> LayerPlace::named(std::string_view tensor) {
    constexpr auto stack_words = std::to_array<std::string_view>({"layers", "layer", "blk", "blocks", "block", "h"});
    const std::vector<std::string_view> steps = steps_of(tensor, '.');
    for (std::size_t i = 1; i < steps.size(); ++i) {
        const auto number = number_in(steps[i]);
        if (!number || std::ranges::count(stack_words, steps[i - 1]) == 0) continue;
        return LayerPlace{{tensor.begin(), steps[i].begin()}, *number, {steps[i].end(), tensor.end()}};
    }
    return std::nullopt;
}

std::string LayerPlace::name() const { return fmt::format("{}{}{}", stack, number, rest); }

}  // namespace loadproof::cases
