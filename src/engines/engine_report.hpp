#pragma once

#include "engines/engine.hpp"

namespace loadproof {

// What starts a launch.
struct EngineCommand {
    Variables variables;
    std::vector<std::string> command;
    std::vector<ReservedCard> gpus;  // Those that it uses, in the order in which it numbers them.
};

// The pools, the advice, each allocation with its purpose, the cards and the command.
void write_footprint(JsonWriter& json, const Plan& plan, const EngineCommand& invocation);

// A command's flags without some of them, each of which has a value.
[[nodiscard]] Words flags_without(std::span<const std::string> flags, std::string_view names);

// Which cards were taken, each with its memory.
[[nodiscard]] std::string cards_text(const EngineCommand& invocation);

// A line that a shell takes.
[[nodiscard]] std::string command_line(const std::vector<std::string>& words, const Variables& variables = {});

}  // namespace loadproof
