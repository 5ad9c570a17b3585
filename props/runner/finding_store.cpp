#include "runner/finding_store.hpp"

#include <algorithm>

namespace loadproof::runner {

FindingStore::FindingStore(std::filesystem::path out, ReplayCommand replay, Checkpoints checkpoints)
    : out_(std::move(out)), replay_(std::move(replay)), checkpoints_(checkpoints) {
    check_can_save_in(out_);
}

void FindingStore::hold(Finding unshrunk) {
    save(unshrunk);
    if (unshrunk.path != held_) remove(std::exchange(held_, unshrunk.path));
    put_off_.reset();
    last_held_ = std::chrono::steady_clock::now();
}

void FindingStore::improve(Finding unshrunk) {
    // A step can take microseconds, and a checkpoint can have hundreds of files.
    constexpr std::chrono::milliseconds between_saves{250};
    put_off_ = std::move(unshrunk);
    if (std::chrono::steady_clock::now() - last_held_ >= between_saves) flush();
}

void FindingStore::flush() {
    if (put_off_) hold(*put_off_);
}

void FindingStore::settle(std::span<Finding* const> findings) {
    // Those that a new finding accounts for go first, since it may want the name of one.
    for (const std::string& path : std::set(made_)) {
        if (path != held_ && std::ranges::count(findings, path, &Finding::path) == 0) remove(path);
    }
    for (Finding* finding : findings) {
        if (finding->path.empty()) save(*finding);
    }
    remove(std::exchange(held_, ""));
    put_off_.reset();
}

void FindingStore::finish(std::span<const Finding> findings) const {
    for (const Finding& finding : findings) {
        if (made_.contains(finding.path)) rewrite_write_up(finding, checkpoints_);
    }
}

void FindingStore::discard(const std::string& path) {
    made_.insert(path);
    remove(path);
}

void FindingStore::save(Finding& finding) {
    if (save_finding(finding, out_, replay_, checkpoints_)) made_.insert(finding.path);
}

void FindingStore::remove(const std::string& path) {
    if (made_.erase(path) == 0) return;
    // The case goes first, so that a kill leaves no folder that looks whole.
    for (const char* ours : {"case.json", "README.md", "checkpoint", "machine", "rebuild.sh", ".gitignore"})
        std::filesystem::remove_all(std::filesystem::path(path) / ours);
    // Someone may keep notes there.
    std::error_code is_not_empty;
    std::filesystem::remove(path, is_not_empty);
}

}  // namespace loadproof::runner
