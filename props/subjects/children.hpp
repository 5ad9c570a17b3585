#pragma once

#include <sys/types.h>

#include <array>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.hpp"

// Child processes. What one starts may leave its process group and outlive it, so this process adopts such orphans.
namespace loadproof::subjects {

// Thrown when Ctrl-C is seen, so that workers and scratch folders are cleaned up on the way out.
struct Interrupted : std::exception {
    [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

// "killed by signal 11 (Segmentation fault)", "exited with status 1".
[[nodiscard]] std::string described_end(int wait_status);

// Null where it was killed.
[[nodiscard]] std::optional<int> exit_code_in(int wait_status);

struct Pipe {
    Descriptor read_end;
    Descriptor write_end;
};

[[nodiscard]] Pipe new_pipe();

struct Program {
    std::vector<std::string> command;
    std::map<std::string, std::string> variables;  // In place of this process's own.
    std::vector<std::string> removed_variables;    // Of this process's own.
    std::function<void()> before_it_starts;        // It runs in the child, last of all.
};

// Starts it from its argument vector, in a process group of its own, and claims it. It and all that it starts die
// with this process. The number is that of a warden, which is its parent and ends as it does. `prepare` runs in the
// program's own process. Throws std::system_error if it cannot be started.
[[nodiscard]] pid_t start_child(const Program& program, std::array<int, 3> streams,
                                const std::function<void()>& prepare = {});

// It is not waited for, so its number stays its own.
[[nodiscard]] bool has_ended(pid_t process);

// Puts the path in place of {}. Where a word is just that, the others are left alone: `python -c` may have braces of
// its own.
[[nodiscard]] std::vector<std::string> with_path(std::vector<std::string> command, const std::string& path,
                                                 std::string_view place = "{}");

// Kills a claimed child and all that it leaves behind, and gives its wait status.
int end_child(pid_t process);

// For work whose steps are too long to look for a signal between them. The work goes on in a child, to which this gives
// null. The parent passes a deferred signal on, and kills a child that has not stopped half a second later. It calls
// `clean_up` however the child ended, and then ends likewise. It returns only after a kill, with the child's number.
[[nodiscard]] std::optional<pid_t> go_on_in_a_child(const std::function<void()>& clean_up);

// Call it once in each process, before that starts any child.
void adopt_orphans();

// Marks a child as one that has an owner, who will wait for it.
void claim_child(pid_t process);

}  // namespace loadproof::subjects
