// A folder that holds a made-up machine's files, and the log of what was asked of it. Every other answer, such as
// sysinfo's, follows from those files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace loadproof::virtual_host {

struct HostLog {
    std::vector<std::string> asked;  // Files and calls, each once, in the order that they came.
    std::string obstacle;            // Why the program may have seen something else. Empty if there is none.
};

enum class Links : std::uint8_t { followed, kept };

class HostFolder {
public:
    explicit HostFolder(const std::filesystem::path& folder);

    // Where the files go, as they would lie under a machine's own root.
    [[nodiscard]] const std::filesystem::path& root() const { return root_; }

    // The machine's file that a process means by this path, which is relative to that descriptor of its own. Null for
    // any path that the real machine answers.
    [[nodiscard]] std::optional<std::string> file_meant_by(pid_t process, int base, const std::string& path,
                                                           Links links) const;

    [[nodiscard]] std::string real_path_of(const std::string& file) const { return root_.native() + file; }

    // The rest of the first line that has those words. Empty where there is none.
    [[nodiscard]] std::string text_after(const std::string& file, std::string_view words) const;
    [[nodiscard]] std::optional<std::uint64_t> number_after(const std::string& file, std::string_view words) const;

    // The log is a file, since the process that answers is not always the one that wants to know.
    void note(const std::string& asked);
    void note_obstacle(const std::string& why) { note('!' + why); }
    [[nodiscard]] HostLog log() const;
    void clear_log() const { std::filesystem::remove(log_); }

private:
    std::filesystem::path root_;
    std::filesystem::path log_;
    std::set<std::string> noted_;
};

}  // namespace loadproof::virtual_host
