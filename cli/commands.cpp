#include "cli/commands.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cli/engine_choice.hpp"
#include "core/text.hpp"

namespace loadproof::cli {
namespace {

using Names = std::vector<std::string>;

std::string question_about(std::string_view typed, const Names& names) {
    constexpr std::size_t most_edits = 2;
    constexpr std::size_t shortest = 4;  // Anything is close to a shorter word.
    const auto nearest = std::ranges::min_element(names, {}, std::bind_front(edits_between, typed));
    if (typed.size() < shortest || nearest == names.end() || edits_between(typed, *nearest) > most_edits) return "";
    return *nearest == typed ? "" : fmt::format("Did you mean {}?", *nearest);
}

std::string hint_for(std::string_view typed, std::string_view command, const EngineEntry& engine) {
    Names own_flags;
    for (const Flags::Flag& flag : flags_of(command, engine)) {
        own_flags.push_back(flag.name);
        for (const std::string_view other : split(flag.other_names, ' ')) own_flags.emplace_back(other);
    }
    if (own_flags.empty()) {
        Names commands;
        for (const auto& each : commands_of(engine)) commands.emplace_back(each->help().name);
        return question_about(command, commands);
    }
    if (!typed.starts_with('-') || std::ranges::count(own_flags, typed) > 0) return "";

    const std::vector<std::string_view> engines = engines_with(typed, command);
    const bool is_the_servers = engine.syntax != nullptr && row_spelt(engine.syntax().table, typed) != nullptr;
    if (is_the_servers && command == "plan") return "Give the server's whole command after --.";
    if (engines.empty()) return question_about(typed, own_flags);
    return fmt::format("{} goes with --engine {}.", typed, separated(engines, " or "));
}

}  // namespace

std::vector<Flags::Flag> flags_of(std::string_view command_name, const EngineEntry& engine) {
    Flags flags;
    for (const auto& command : commands_of(engine)) {
        if (command->help().name == command_name) command->declare(flags);
    }
    std::vector<Flags::Flag> described = flags.all();
    for (Flags::Flag& flag : described) flag.take = nullptr;  // The commands that they set are gone.
    return described;
}

std::string complaint_about(const std::vector<std::string>& unexpected, std::string_view command,
                            const EngineEntry& engine) {
    const std::string complaint = fmt::format("not expected: {}.", separated(unexpected, " "));
    for (const std::string_view word : unexpected) {
        if (const std::string hint = hint_for(word.substr(0, word.find('=')), command, engine); !hint.empty())
            return fmt::format("{} {}", complaint, hint);
    }
    return complaint + " See --help";
}

}  // namespace loadproof::cli
