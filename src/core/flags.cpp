#include "core/flags.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "core/size_text.hpp"
#include "core/text.hpp"

namespace loadproof {

void Flags::add(Flag flag) {
    const auto first = std::ranges::find(flags_, flag.name, &Flag::name);
    if (first == flags_.end()) return flags_.push_back(std::move(flag));
    first->value_name += '|' + flag.value_name;
    first->help += ". " + flag.help;
    first->take = [one = first->take, other = flag.take](const std::string& typed) -> Taken {
        const Taken by_the_first = one(typed);
        const Taken taken = by_the_first ? by_the_first : other(typed);
        return taken ? taken : std::unexpected(fmt::format("{}, and {}", by_the_first.error(), taken.error()));
    };
}

void Flags::note_given(std::vector<std::string>& names) {
    for (Flag& flag : flags_) {
        flag.take = [&names, name = flag.name, take = flag.take](const std::string& typed) {
            names.push_back(fmt::format("{}={}", name, typed));
            return take(typed);
        };
    }
}

void Flags::toggle(std::string name, bool& target, std::string help) {
    add({std::move(name), "", std::move(help), [&target](const std::string& /*typed*/) -> Taken {
             target = true;
             return {};
         }});
}

void Flags::text(std::string name, std::string value_name, std::string& target, std::string help) {
    add({std::move(name), std::move(value_name), std::move(help), [&target](const std::string& typed) -> Taken {
             if (typed.empty()) return std::unexpected("it is empty");
             target = typed;
             return {};
         }});
}

void Flags::texts(std::string name, std::string value_name, std::vector<std::string>& target, std::string help) {
    const auto take = [&target](const std::string& typed) -> Taken {
        target.push_back(typed);
        return {};
    };
    add({std::move(name), std::move(value_name), std::move(help), take, true});
}

void Flags::size(std::string name, std::optional<Bytes>& target, std::string help) {
    add({std::move(name), "SIZE", std::move(help), [&target](const std::string& typed) -> Taken {
             target = TRY(parse_size(typed));
             return {};
         }});
}

void Flags::size_with_a_unit(std::string name, std::optional<Bytes>& target, std::string help) {
    add({std::move(name), "SIZE", std::move(help), [&target](const std::string& typed) -> Taken {
             target = TRY(parse_size_with_a_unit(typed));
             return {};
         }});
}

Flags::Number Flags::number_within(std::pair<std::uint64_t, std::uint64_t> range, std::string_view typed) {
    const auto [least, most] = range;
    if (const auto number = parse_digits(typed); number && *number >= least && *number <= most) return *number;
    return std::unexpected(fmt::format("{} is not a whole number from {} to {}", excerpt(typed), least, most));
}

Flags::Number Flags::position_among(std::span<const std::string_view> words, std::string_view typed) {
    const auto found = std::ranges::find(words, typed);
    if (found != words.end()) return static_cast<std::uint64_t>(found - words.begin());
    return std::unexpected(fmt::format("{} is not one of {}", excerpt(typed), alternatives(words)));
}

std::string Flags::alternatives(std::span<const std::string_view> words) { return separated(words, "|"); }

bool Flags::Flag::is_spelt(std::string_view word) const {
    return word == name || (!word.empty() && has_word(other_names, word));
}

const Flags::Flag* Flags::named(std::string_view name) const {
    const auto found = std::ranges::find_if(flags_, [name](const Flag& flag) { return flag.is_spelt(name); });
    return found == flags_.end() ? nullptr : &*found;
}

std::optional<std::string> Flags::plainly(std::string_view word) const {
    const std::string_view name = word.substr(0, word.find('='));
    const std::string_view value = word.substr(name.size());
    const Flag* flag = named(name);
    const bool is_a_switch = flag != nullptr && flag->value_name.empty();
    if (is_a_switch && value == "=true") return flag->name;
    if (value != "=false" || !name.starts_with('-')) return std::string(word);
    const Flag* opposite = named(fmt::format("--no{}", (is_a_switch ? std::string_view(flag->name) : name).substr(1)));
    if (opposite != nullptr) return opposite->name;
    return is_a_switch ? std::nullopt : std::optional<std::string>(word);
}

Flags::Taken Flags::take(std::string_view typed) const {
    const std::optional<std::string> plain = plainly(typed);
    if (!plain) return {};
    const std::string_view word = *plain;
    const std::string_view name = word.substr(0, word.find('='));
    const Flag* flag = named(name);
    if (flag == nullptr) return std::unexpected("there is no such flag");
    const bool is_a_switch = flag->value_name.empty();
    if (is_a_switch) return word == name ? flag->take("") : std::unexpected("it takes no value");
    if (word == name) return std::unexpected("it needs a value after an equals sign");
    return flag->take(std::string(word.substr(name.size() + 1)));
}

Flags::Taken Flags::take_all(std::span<const std::string> words) const {
    for (auto word = words.begin(); word != words.end(); ++word) {
        const Flag* flag = named(*word);
        std::string whole = *word;
        if (flag != nullptr && !flag->value_name.empty() && word + 1 != words.end()) whole += '=' + *++word;
        if (const Taken taken = take(whole); !taken)
            return std::unexpected(fmt::format("{}: {}", excerpt(whole), taken.error()));
    }
    return {};
}

void Flags::seconds(std::string name, std::optional<std::chrono::milliseconds>& target, std::string help) {
    add({std::move(name), "SECONDS", std::move(help), [&target](const std::string& typed) -> Taken {
             constexpr auto units = std::to_array<std::pair<std::string_view, double>>(
                 {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86'400}});
             const std::string_view text = typed;
             double seconds = 0;
             const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
             const auto* unit =
                 std::ranges::find(units, std::string_view(end, text.end()), &decltype(units)::value_type::first);
             if (unit != units.end()) seconds *= unit->second;
             const bool is_in_range = seconds >= 0.001 && seconds <= 1e8;  // Which NaN is not.
             if (error != std::errc() || unit == units.end() || !is_in_range)
                 return std::unexpected(excerpt(typed) +
                                        " is not a number of seconds above zero, or a time such as 30m or 6h");
             target = std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
             return {};
         }});
}

}  // namespace loadproof
