#pragma once

#include "engines/interface/engine.hpp"

namespace loadproof {

// What starts a launch.
struct Invocation {
    Variables variables;
    std::vector<std::string> command;
    std::vector<ReservedCard> gpus;  // Those that it uses, in the order in which it numbers them.
};

// The pools, the advice, each allocation with its purpose, the cards and the command.
void write_footprint(JsonWriter& json, const Plan& plan, const Invocation& invocation);

// Which cards were taken, each with its memory.
[[nodiscard]] std::string cards_text(const Invocation& invocation);

// A line that a shell takes.
[[nodiscard]] std::string command_line(const std::vector<std::string>& words, const Variables& variables = {});

}  // namespace loadproof
