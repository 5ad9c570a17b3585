#include "cli/commands.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "engines/registry/registry.hpp"

namespace loadproof::cli {
namespace {

using Names = std::vector<std::string>;

// The fewest letters to add, drop or change.
std::size_t edits_between(std::string_view typed, std::string_view name) {
    std::vector<std::size_t> row(name.size() + 1);
    std::iota(row.begin(), row.end(), std::size_t{0});
    for (const char letter : typed) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t changed = diagonal + (letter == name[i - 1] ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({changed, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

std::string question_about(std::string_view typed, const Names& names) {
    constexpr std::size_t most_edits = 2;
    constexpr std::size_t shortest = 4;  // Anything is close to a shorter word.
    const auto nearest = std::ranges::min_element(names, {}, std::bind_front(edits_between, typed));
    if (typed.size() < shortest || nearest == names.end() || edits_between(typed, *nearest) > most_edits) return "";
    return *nearest == typed ? "" : fmt::format("Did you mean {}?", *nearest);
}

// Empty where there is no such command.
Names flags_of(std::string_view command_name, const EngineEntry* engine) {
    Flags flags;
    const auto commands = commands_of(engine);
    for (const auto& command : commands) {
        if (command->help().name == command_name) command->declare(flags);
    }
    Names names;
    for (const Flags::Flag& flag : flags.all()) {
        names.push_back(flag.name);
        for (const std::string_view other : split(flag.other_names, ' ')) names.emplace_back(other);
    }
    return names;
}

std::string hint_for(std::string_view typed, const std::vector<std::string>& words) {
    const Names own_flags = flags_of(words.front(), engine_among(words));
    if (own_flags.empty()) {
        Names commands;
        for (const auto& command : commands_of(nullptr)) commands.emplace_back(command->help().name);
        return question_about(words.front(), commands);
    }
    if (!typed.starts_with('-') || std::ranges::count(own_flags, typed) > 0) return "";

    std::vector<std::string_view> engines = engine_names();
    std::erase_if(engines, [&](std::string_view engine) {
        return std::ranges::count(flags_of(words.front(), engine_named(engine)), typed) == 0;
    });
    if (engines.empty()) return question_about(typed, own_flags);
    return fmt::format("{} goes with --engine {}.", typed, fmt::join(engines, " or "));
}

}  // namespace

std::vector<std::unique_ptr<Command>> commands_of(const EngineEntry* engine) {
    std::array all{engine == nullptr ? estimate_command() : estimate_command(*engine),
                   engine == nullptr ? plan_command() : plan_command(*engine),
                   rehearse_command(),
                   engine == nullptr ? verify_command() : verify_command(*engine),
                   check_command(),
                   merge_command(),
                   replay_command(),
                   capture_command(),
                   shrink_command(),
                   make_command(),
                   keep_command(),
                   generate_command(),
                   seeds_command(),
                   suite_command()};
    return {std::move_iterator(all.begin()), std::move_iterator(all.end())};
}

std::string complaint_about(const std::vector<std::string>& unexpected, const std::vector<std::string>& words) {
    const std::string complaint = fmt::format("not expected: {}.", fmt::join(unexpected, " "));
    for (const std::string_view word : unexpected) {
        if (const std::string hint = hint_for(word.substr(0, word.find('=')), words); !hint.empty())
            return fmt::format("{} {}", complaint, hint);
    }
    return complaint + " See --help";
}

}  // namespace loadproof::cli
