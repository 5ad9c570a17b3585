#include "host/host_folder.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>

namespace loadproof::virtual_host {
namespace {

namespace fs = std::filesystem;

// What the folder lacks of these, the machine lacks.
constexpr auto made_up_paths = std::to_array<std::string_view>({"/proc/meminfo",
                                                                "/proc/swaps",
                                                                "/proc/version",
                                                                "/proc/cgroups",
                                                                "/proc/spl",
                                                                "/proc/sys/kernel/osrelease",
                                                                "/proc/sys/vm/overcommit_memory",
                                                                "/proc/sys/vm/overcommit_ratio",
                                                                "/proc/sys/vm/overcommit_kbytes",
                                                                "/proc/self/cgroup",
                                                                "/proc/self/cpuset",
                                                                "/proc/self/limits",
                                                                "/proc/self/mountinfo",
                                                                "/proc/self/mounts",
                                                                "/proc/self/numa_maps",

                                                                "/sys/fs/cgroup",
                                                                "/sys/devices/system/node",
                                                                "/dev/dxg",
                                                                "/etc/nv_tegra_release",
                                                                "/.dockerenv"});

bool lies_in(std::string_view folder, std::string_view path) {
    return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

// Each process and thread is told the same.
std::string with_self_for_a_process(std::string path) {
    if (path == "/proc/mounts") return "/proc/self/mounts";
    constexpr std::string_view proc = "/proc/";
    if (!path.starts_with(proc)) return path;
    const std::string process = path.substr(proc.size(), path.find('/', proc.size()) - proc.size());
    if (process != "self" && process != "thread-self" && process.find_first_not_of("0123456789") != std::string::npos)
        return path;
    std::string rest = path.substr(proc.size() + process.size());
    constexpr std::string_view task = "/task/";
    if (rest.starts_with(task)) rest.erase(0, rest.find('/', task.size()));
    return "/proc/self" + rest;
}

std::optional<std::string> if_made_up(const fs::path& path) {
    // "a/." stays as "a/", so that it fails where `a` is no folder.
    std::string file = with_self_for_a_process(path.lexically_normal());
    const auto holds_it = [&file](std::string_view folder) { return lies_in(folder, file); };
    return std::ranges::any_of(made_up_paths, holds_it) ? std::optional(file) : std::nullopt;
}

}  // namespace

HostFolder::HostFolder(const fs::path& folder)
    : root_(fs::canonical(folder) / "root"), log_(root_.parent_path() / "log") {}

std::optional<std::string> HostFolder::file_meant_by(pid_t process, int base, const std::string& path,
                                                     Links links) const {
    std::string whole = path;
    std::error_code error;
    if (!path.starts_with('/')) {
        const std::string link = base == AT_FDCWD ? "cwd" : "fd/" + std::to_string(base);
        whole = fs::read_symlink("/proc/" + std::to_string(process) + '/' + link, error);
        if (!whole.starts_with('/')) return std::nullopt;
        if (lies_in(root_.native(), whole)) whole.erase(0, root_.native().size());
        if (!path.empty()) whole += '/' + path;
    }
    whole.erase(0, whole.find_first_not_of('/')).insert(0, 1, '/');
    if (auto file = if_made_up(whole)) return file;

    // A link may lead there, as /etc/mtab does. Those in these two would lead to this process's own files.
    if (links == Links::kept || lies_in("/proc", whole) || lies_in("/dev", whole)) return std::nullopt;
    fs::path resolved = fs::weakly_canonical(whole, error);
    // That stops at a link to what the real machine lacks.
    if (fs::is_symlink(resolved, error)) resolved = resolved.parent_path() / fs::read_symlink(resolved, error);
    return resolved == whole ? std::nullopt : if_made_up(resolved);
}

std::string HostFolder::text_after(const std::string& file, std::string_view words) const {
    std::ifstream text(real_path_of(file));
    for (std::string line; std::getline(text, line);) {
        if (const std::size_t at = line.find(words); at != std::string::npos) return line.substr(at + words.size());
    }
    return "";
}

std::optional<std::uint64_t> HostFolder::number_after(const std::string& file, std::string_view words) const {
    std::string text = text_after(file, words);
    text.erase(0, text.find_first_not_of(" \t"));
    std::uint64_t number = 0;
    const auto read = std::from_chars(text.data(), std::to_address(text.end()), number);
    return read.ec == std::errc() ? std::optional(number) : std::nullopt;
}

void HostFolder::note(const std::string& asked) {
    constexpr std::size_t most_lines = 1000;
    if (noted_.size() >= most_lines && !asked.starts_with('!')) return;
    if (noted_.insert(asked).second) std::ofstream(log_, std::ios::app) << asked << '\0';
}

HostLog HostFolder::log() const {
    HostLog log;
    std::ifstream text(log_);
    for (std::string line; std::getline(text, line, '\0');) {
        if (!line.starts_with('!')) log.asked.push_back(line);
        if (line.starts_with('!') && log.obstacle.empty()) log.obstacle = line.substr(1);
    }
    return log;
}

}  // namespace loadproof::virtual_host
