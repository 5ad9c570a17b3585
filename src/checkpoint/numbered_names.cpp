#include "checkpoint/numbered_names.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace loadproof {
namespace {

constexpr std::string_view digit_characters = "0123456789";
constexpr std::size_t of_length = 4;

// Where the last "-of-" or "_of_" starts.
std::size_t find_of(std::string_view name) {
    const std::string lower = lower_case(name);
    return lower.contains("-of-") ? lower.rfind("-of-") : lower.rfind("_of_");
}

std::string_view extension_of(const NumberedName& name) {
    return name.after.substr(std::min(name.after.find_first_not_of(digit_characters, of_length), name.after.size()));
}

Result<void> check_complete(std::span<const NumberedName> sorted_members) {
    const NumberedName& any = sorted_members.front();
    std::uint64_t next = 1;
    for (const NumberedName& member : sorted_members) {
        if (member.number == next) ++next;
    }
    if (next > any.last) return {};
    return refuse(Code::missing_file, any.with_number(next), "it is missing from the numbered set that {} belongs to",
                  any.with_number(any.number));
}

}  // namespace

std::string NumberedName::with_number(std::uint64_t other) const {
    return fmt::format("{}{:0{}}{}", before, other, digits, after);
}

std::string NumberedName::set_name() const {
    return fmt::format("{}*-of-{}{}", before, last, lower_case(extension_of(*this)));
}

std::optional<NumberedName> numbered_name(std::string_view name) {
    const std::size_t middle = find_of(name);
    if (middle == std::string_view::npos) return std::nullopt;
    const std::size_t start = name.substr(0, middle).find_last_not_of(digit_characters) + 1;  // npos + 1 is 0.
    const std::string_view rest = name.substr(middle + of_length);

    const auto number = parse_digits(name.substr(start, middle - start));
    const auto last = parse_digits(rest.substr(0, rest.find_first_not_of(digit_characters)));
    if (!number || !last || *number > *last) return std::nullopt;
    return NumberedName{.before = name.substr(0, start),
                        .after = name.substr(middle),
                        .number = *number,
                        .last = *last,
                        .digits = middle - start};
}

std::string without_numbers(std::string_view name) {
    const auto numbered = numbered_name(name);
    if (!numbered) return std::string(name);
    return fmt::format("{}{}", numbered->before.substr(0, numbered->before.size() - 1), extension_of(*numbered));
}

std::string set_name_of(std::string_view name) {
    const auto numbered = numbered_name(name);
    return numbered ? numbered->set_name() : std::string(name);
}

Result<std::vector<std::string>> numbered_set(const NumberedName& member, std::span<const std::string> names) {
    const std::string set_name = member.set_name();
    std::vector<NumberedName> members;
    for (const std::string& name : names) {
        const auto other = numbered_name(name);
        if (other && other->set_name() == set_name) members.push_back(*other);
    }
    if (members.empty()) members.push_back(member);  // The named file itself is missing.
    std::ranges::stable_sort(members, {}, &NumberedName::number);
    TRY(check_complete(members));

    std::vector<std::string> set;
    set.reserve(members.size());
    for (const NumberedName& each : members) set.push_back(each.with_number(each.number));
    return set;
}

Result<void> check_numbered_sets(std::span<const std::string> names) {
    std::map<std::string, std::vector<NumberedName>> sets;
    for (const std::string& name : names) {
        if (const auto member = numbered_name(name)) sets[member->set_name()].push_back(*member);
    }
    for (auto& [key, members] : sets) {
        std::ranges::sort(members, {}, &NumberedName::number);
        TRY(check_complete(members));
    }
    return {};
}

}  // namespace loadproof
