#pragma once

#include <filesystem>
#include <string>

#include "runner/finding.hpp"

namespace loadproof::runner {

// The words of a replay command that come before and after the finding's path, quoted for a shell.
struct ReplayCommand {
    std::string before = "loadproof replay";
    std::string after;
};

// Gives the finding a folder of its own under `out`, with case.json, the checkpoint and a write-up, and sets its path
// and replay command. Throws std::system_error.
void save_finding(Finding& finding, const std::filesystem::path& out, const ReplayCommand& replay);

}  // namespace loadproof::runner
