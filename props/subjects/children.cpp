#include "subjects/children.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <vector>

#include "core/text.hpp"

namespace loadproof::subjects {
namespace {

std::set<pid_t>& claimed_children() {
    static std::set<pid_t> children;
    return children;
}

pid_t parent_of(const std::filesystem::path& process) {
    std::string stat;
    std::getline(std::ifstream(process / "stat"), stat, '\0');
    std::istringstream after_name(stat.substr(stat.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    after_name >> state >> parent;
    return parent;
}

std::vector<pid_t> all_children() {
    std::vector<pid_t> children;
    siginfo_t unused{};
    if (::waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) != 0) return children;

    if (std::ifstream listed(fmt::format("/proc/self/task/{}/children", ::getpid())); listed) {
        for (pid_t child = 0; listed >> child;) children.push_back(child);
        return children;
    }
    std::error_code error;  // Not every kernel has that list.
    for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
         entry.increment(error)) {
        const auto number = parse_digits(entry->path().filename().native());
        if (number && parent_of(*entry) == ::getpid()) children.push_back(static_cast<pid_t>(*number));
    }
    return children;
}

// Kills and waits for every child that is not claimed, and for all that those leave behind.
void end_orphans() {
    int is_adopting = 0;
    ::prctl(PR_GET_CHILD_SUBREAPER, &is_adopting);
    for (bool found = is_adopting != 0; std::exchange(found, false);) {
        for (const pid_t child : all_children()) {
            if (claimed_children().contains(child) || ::kill(child, SIGKILL) != 0) continue;
            uninterrupted([child] { return ::waitpid(child, nullptr, 0); });
            found = true;
        }
    }
}

}  // namespace

std::string described_end(int wait_status) {
    if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
    return fmt::format("was killed by signal {} ({})", WTERMSIG(wait_status), ::strsignal(WTERMSIG(wait_status)));
}

void adopt_orphans() {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    // A shell can hand its own children on through exec, as with `> >(tee log)`.
    const std::vector<pid_t> inherited = all_children();
    claimed_children() = {inherited.begin(), inherited.end()};
}

void claim_child(pid_t process) { claimed_children().insert(process); }
int end_child(pid_t process) {
    int status = 0;
    ::kill(process, SIGKILL);
    uninterrupted([&] { return ::waitpid(process, &status, 0); });
    claimed_children().erase(process);
    end_orphans();
    return status;
}

Pipe new_pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace loadproof::subjects
