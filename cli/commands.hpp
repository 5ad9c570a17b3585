#pragma once

#include "cli/command.hpp"

namespace loadproof::cli {

// In the order of the help. With no engine, they are the default one's.
[[nodiscard]] std::vector<std::unique_ptr<Command>> commands_of(const EngineEntry* engine);

// What to tell a user whose `unexpected` words no flag took, with what may have been meant. `words` are all of them.
[[nodiscard]] std::string complaint_about(const std::vector<std::string>& unexpected,
                                          const std::vector<std::string>& words);

}  // namespace loadproof::cli
