#include "machine/proc_text.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace loadproof {
namespace {

// What follows `name` and the separator on the line that starts with them. A name on two lines has no one value.
std::optional<std::string_view> value_of(std::string_view text, std::string_view name, char separator) {
    std::optional<std::string_view> value;
    // A last line with no end may have lost digits.
    const std::string_view whole_lines = text.substr(0, text.rfind('\n') + 1);
    for (const std::string_view line : split(whole_lines, '\n')) {
        if (!line.starts_with(name) || !line.substr(name.size()).starts_with(separator)) continue;
        if (value) return std::nullopt;
        value = trimmed(line.substr(name.size() + 1));
    }
    return value;
}

std::optional<Bytes> capped_count(std::string_view digits) {
    const auto count = parse_digits(digits);
    if (!count) return std::nullopt;
    return Bytes::of(*count).value_or(no_limit);
}

bool lists(std::string_view comma_separated, std::string_view item) {
    return std::ranges::count(split(comma_separated, ','), item) > 0;
}

// mountinfo writes a space as \040.
std::string unescaped(std::string_view field) {
    std::string text;
    while (!field.empty()) {
        const std::string_view digits = field.substr(1, 3);
        const bool is_escape = field.front() == '\\' && digits.size() == 3 &&
                               digits.find_first_not_of("01234567") == std::string_view::npos;
        text += is_escape ? static_cast<char>(((digits[0] - '0') * 64) + ((digits[1] - '0') * 8) + (digits[2] - '0'))
                          : field.front();
        field.remove_prefix(is_escape ? 4 : 1);
    }
    return text;
}

}  // namespace

std::optional<Bytes> kib_field(std::string_view text, std::string_view name) {
    constexpr std::string_view unit = " kB";
    const auto value = value_of(text, name, ':');
    if (!value || !value->ends_with(unit)) return std::nullopt;
    const auto kib = parse_digits(value->substr(0, value->size() - unit.size()));
    return kib ? (1_KiB * *kib).bytes() : std::nullopt;
}

std::optional<Bytes> stat_field(std::string_view text, std::string_view name) {
    return capped_count(value_of(text, name, ' ').value_or(""));
}

std::optional<Bytes> cgroup_figure(std::string_view text) {
    if (!text.ends_with('\n')) return std::nullopt;
    return trimmed(text) == "max" ? no_limit : capped_count(trimmed(text));
}

std::optional<std::vector<std::uint64_t>> numbers_in_ranges(std::string_view text) {
    constexpr std::uint64_t most_nodes = 1024;  // As in Linux.
    std::vector<std::uint64_t> numbers;
    for (const std::string_view range : split(trimmed(text), ',')) {
        const auto first = parse_digits(range.substr(0, range.find('-')));
        const auto last = parse_digits(range.substr(range.find('-') + 1));  // npos + 1 is 0.
        const std::uint64_t least = numbers.empty() ? 0 : numbers.back() + 1;
        if (!first || !last || *first < least || *first > *last || *last >= most_nodes) return std::nullopt;
        for (std::uint64_t number = *first; number <= *last; ++number) numbers.push_back(number);
    }
    return numbers.empty() ? std::nullopt : std::optional(numbers);
}

std::optional<Bytes> resource_limit(std::string_view text, std::string_view name) {
    const std::string_view figures = value_of(text, name, ' ').value_or("");
    const std::string_view soft = figures.substr(0, figures.find(' '));
    return soft == "unlimited" ? no_limit : capped_count(soft);
}

std::optional<Membership> membership_in(std::string_view text, std::string_view controller) {
    if (!text.empty() && !text.ends_with('\n')) return std::nullopt;
    Membership cgroup{controller};
    for (const std::string_view line : split(text, '\n')) {  // ID:CONTROLLERS:PATH
        const std::size_t first = line.find(':');
        const std::size_t second = first == std::string_view::npos ? first : line.find(':', first + 1);
        if (second == std::string_view::npos || !line.substr(second + 1).starts_with('/')) return std::nullopt;
        // Where both versions are mounted, the controller is v1's if v1 lists it.
        const bool is_v1 = lists(line.substr(first + 1, second - first - 1), controller);
        if (is_v1 || (line.starts_with("0::") && !cgroup.is_v1))
            cgroup = {controller, is_v1, std::string(line.substr(second + 1))};
    }
    return cgroup;
}

std::vector<std::string> cgroup_folders(std::string_view mountinfo, const Membership& cgroup) {
    const std::vector<std::string_view> steps = split(cgroup.path, '/');
    if (std::ranges::count(steps, "..") > 0) return {};  // Outside this cgroup namespace.

    std::vector<std::string> deepest;
    for (const std::string_view line :
         split(mountinfo, '\n')) {  // ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS
        const std::vector<std::string_view> fields = split(line, ' ');
        const auto dash = std::ranges::find(fields, "-");
        if (dash - fields.begin() < 5 || fields.end() - dash < 4) continue;
        if (cgroup.is_v1 ? dash[1] != "cgroup" || !lists(dash[3], cgroup.controller) : dash[1] != "cgroup2") continue;

        const std::string root = unescaped(fields[3]);
        const std::vector<std::string_view> root_steps = split(root, '/');
        const auto [unmatched, below] = std::ranges::mismatch(root_steps, steps);
        if (unmatched != root_steps.end()) continue;

        std::vector<std::string> folders{unescaped(fields[4])};
        for (const std::string_view step : std::ranges::subrange(below, steps.end())) {
            folders.push_back(fmt::format("{}/{}", folders.back(), step));
        }
        if (folders.size() > deepest.size()) deepest = std::move(folders);
    }
    std::ranges::reverse(deepest);
    return deepest;
}

}  // namespace loadproof
