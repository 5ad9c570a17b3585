#pragma once

#include <filesystem>
#include <string>

#include "runner/finding.hpp"

namespace loadproof::runner {

// The words of a replay command that come before and after the finding's path, quoted for a shell.
struct ReplayCommand {
    std::string before = "loadproof replay";
    std::string after;
    std::string users_own;  // If it is given, it is said in their place, with the path for its {}.

    [[nodiscard]] std::string of(const std::string& path) const;
};

// A CI cache fills in a sparse file's holes, so a folder that it is to carry holds only small checkpoints.
enum class Checkpoints : std::uint8_t { all, only_small };

// Gives the finding a folder of its own under `out`, with case.json, the checkpoint and a write-up, and sets its path
// and replay command. The folder appears whole or not at all. False where an earlier run had saved the very same.
// Throws std::system_error.
bool save_finding(Finding& finding, const std::filesystem::path& out, const ReplayCommand& replay,
                  Checkpoints checkpoints = Checkpoints::all);

void rewrite_write_up(const Finding& finding, Checkpoints checkpoints);

// Removes the folders that a killed process was still writing there.
void remove_drafts_of(int process, const std::filesystem::path& out);

// Throws std::system_error unless a finding could be saved there. It leaves nothing behind.
void check_can_save_in(const std::filesystem::path& out);

}  // namespace loadproof::runner
