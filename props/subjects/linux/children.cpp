#include "subjects/children.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>
#include <vector>

#include "core/text.hpp"
#include "os/interrupt.hpp"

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

bool is_adopting() {
    int setting = 0;
    ::prctl(PR_GET_CHILD_SUBREAPER, &setting);
    return setting != 0;
}

// Kills and waits for every child that is not claimed, and for all that those leave behind.
void end_orphans() {
    for (bool found = is_adopting(); std::exchange(found, false);) {
        for (const pid_t child : all_children()) {
            if (claimed_children().contains(child) || ::kill(child, SIGKILL) != 0) continue;
            uninterrupted([child] { return ::waitpid(child, nullptr, 0); });
            found = true;
        }
    }
}

// Ends this process as its child ended, so that whoever waits for it learns how.
[[noreturn]] void end_as(int wait_status) {
    if (WIFEXITED(wait_status)) ::_exit(WEXITSTATUS(wait_status));
    sigset_t signals;
    ::sigemptyset(&signals);
    (void)std::signal(WTERMSIG(wait_status), SIG_DFL);
    ::sigprocmask(SIG_SETMASK, &signals, nullptr);
    (void)std::raise(WTERMSIG(wait_status));
    ::_exit(128 + WTERMSIG(wait_status));
}

// A process that is killed cannot clean up, and a daemon leaves its group. So a warden stays between the parent and the
// program: it adopts what the program leaves, and kills all of that should the parent die. Only the program returns.
void fork_behind_a_warden(pid_t parent) {
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, &before);
    ::prctl(PR_SET_PDEATHSIG, SIGHUP);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t program = ::fork();
    if (program == 0) {
        ::setpgid(0, 0);
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        ::sigprocmask(SIG_SETMASK, &before, nullptr);
        return;
    }
    // It must not hold the program's pipes open.
    ::closefrom(0);
    while (program > 0 && ::getppid() == parent) {
        int status = 0;
        for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == program) end_as(status);
        }
        ::sigwaitinfo(&all, nullptr);
    }
    claimed_children().clear();
    end_orphans();
    ::_exit(126);
}

// Reports errno on `failure` if the program cannot be run.
[[noreturn]] void become(Program program, std::array<int, 3> streams, int failure) {
    for (const int ignored_here : {SIGPIPE, SIGXFSZ}) (void)std::signal(ignored_here, SIG_DFL);
    for (const std::string& name : program.removed_variables) ::unsetenv(name.c_str());
    for (const auto& [name, value] : program.variables) ::setenv(name.c_str(), value.c_str(), 1);
    for (int stream = 0; const int descriptor : streams) ::dup2(descriptor, stream++);

    std::vector<char*> words(program.command.size() + 1);
    std::ranges::transform(program.command, words.begin(), [](std::string& word) { return word.data(); });
    if (program.before_it_starts) program.before_it_starts();
    ::execvp(words.front(), words.data());
    const int error = errno;
    ::_exit(::write(failure, &error, sizeof error) < 0 ? 126 : 127);
}

}  // namespace

pid_t start_child(const Program& program, std::array<int, 3> streams, const std::function<void()>& prepare) {
    if (!is_adopting()) adopt_orphans();
    Pipe failure = new_pipe();
    const pid_t parent = ::getpid();
    const pid_t process = ::fork();
    if (process < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (process == 0) {
        ::setpgid(0, 0);
        constexpr rlimit no_core{};  // A crash on every case would fill the disk.
        ::setrlimit(RLIMIT_CORE, &no_core);
        fork_behind_a_warden(parent);
        if (prepare) prepare();
        become(program, streams, failure.write_end.number());
    }
    claim_child(process);

    failure.write_end = Descriptor();
    int error = 0;
    if (uninterrupted([&] { return ::read(failure.read_end.number(), &error, sizeof error); }) <= 0) return process;
    end_child(process);
    throw std::system_error(error, std::generic_category(), "cannot start " + excerpt(program.command.front()));
}

std::optional<pid_t> go_on_in_a_child(const std::function<void()>& clean_up) {
    adopt_orphans();
    const pid_t parent = ::getpid();
    const pid_t child = ::fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (child == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (::getppid() != parent) ::_exit(1);
        return std::nullopt;
    }
    defer_interrupts();
    constexpr std::chrono::milliseconds slice{5};
    while (!has_ended(child) && !is_interrupted()) std::this_thread::sleep_for(slice);
    ::kill(child, SIGTERM);
    for (int slices = 0; slices < 100 && !has_ended(child); ++slices) std::this_thread::sleep_for(slice);

    const bool has_stopped_by_itself = has_ended(child);
    const int status = end_child(child);
    clean_up();
    if (!has_stopped_by_itself) return child;
    deliver_interrupt();
    end_as(status);
}

bool has_ended(pid_t process) {
    siginfo_t ended{};
    return ::waitid(P_PID, static_cast<id_t>(process), &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0;
}

std::string described_end(int wait_status) {
    if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
    return fmt::format("was killed by signal {} ({})", WTERMSIG(wait_status), ::strsignal(WTERMSIG(wait_status)));
}

std::optional<int> exit_code_in(int wait_status) {
    return WIFEXITED(wait_status) ? std::optional(WEXITSTATUS(wait_status)) : std::nullopt;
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
