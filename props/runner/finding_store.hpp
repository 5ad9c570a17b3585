#pragma once

#include <chrono>
#include <set>

#include "runner/save_finding.hpp"

namespace loadproof::runner {

// A run's findings on disk. From the moment that a failure is seen some folder holds it, so that no end of the process
// can lose it. Only folders that this run has made are ever removed.
class FindingStore {
public:
    // Throws std::system_error where `out` cannot be written.
    FindingStore(std::filesystem::path out, ReplayCommand replay, Checkpoints checkpoints = Checkpoints::all);

    // Saves a failure that has not been shrunk to the end, in place of the last such one.
    void hold(Finding unshrunk);

    // The same for a smaller case of that failure, unless the last was saved a moment ago.
    void improve(Finding unshrunk);

    // Saves what `improve` has put off.
    void flush();

    // Leaves just these findings, and sets each one's path.
    void settle(std::span<Finding* const> findings);

    // Brings the write-ups that this run has made up to date with its last figures.
    void finish(std::span<const Finding> findings) const;

    // For an earlier run's unshrunk failure, once its finding is saved.
    void discard(const std::string& path);

    [[nodiscard]] const std::filesystem::path& folder() const { return out_; }
    [[nodiscard]] bool is_empty() const { return made_.empty(); }

private:
    void save(Finding& finding);
    void remove(const std::string& path);

    std::filesystem::path out_;
    ReplayCommand replay_;
    Checkpoints checkpoints_;
    std::set<std::string> made_;
    std::string held_;
    std::optional<Finding> put_off_;
    std::chrono::steady_clock::time_point last_held_;
};

}  // namespace loadproof::runner
