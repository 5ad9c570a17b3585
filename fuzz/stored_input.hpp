#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fuzz/targets/target.hpp"
#include "runner/replay.hpp"

// Fuzz inputs as files: corpus entries, libFuzzer's artifacts, and the TARGET.input of a finding or regression.
namespace loadproof::fuzz {

// The target that the file's name or its folder's gives. An artifact that says nothing of its origin gets every target,
// and any other file none.
[[nodiscard]] std::vector<const Target*> targets_for(const std::filesystem::path& file);

[[nodiscard]] Result<std::string> read_input(const std::string& path);

// Each target runs in a fresh process, so that a crash or a hang is reported like a broken law.
[[nodiscard]] runner::Replayed replay_input(std::span<const Target* const> targets, const std::string& input,
                                            const runner::Isolation& isolation);

// Writes the input into a new folder in a form that lasts: as a shrunk case.json where its bytes only drive the
// generators, as a manifest where it is a sketch, and otherwise as TARGET.input. Gives that file. Throws
// std::system_error.
[[nodiscard]] Result<std::filesystem::path> keep_input(const Target& target, const std::string& input,
                                                       const std::filesystem::path& folder,
                                                       const runner::Isolation& isolation);

}  // namespace loadproof::fuzz
