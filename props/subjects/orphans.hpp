#pragma once

#include <sys/types.h>

#include <exception>
#include <string>

// What a child starts may leave its process group and outlive it. This process adopts such orphans, to end them.
namespace loadproof::subjects {

// Thrown when Ctrl-C is seen, so that workers and scratch folders are cleaned up on the way out.
struct Interrupted : std::exception {
    [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

// "killed by signal 11 (Segmentation fault)", "exited with status 1".
[[nodiscard]] std::string described_end(int wait_status);

// Call it once in each process, before that starts any child.
void adopt_orphans();

// Marks a child as one that has an owner, who will wait for it.
void claim_child(pid_t process);
void disclaim_child(pid_t process);

// Kills and waits for every child that is not claimed, and for all that those leave behind.
void end_orphans();

}  // namespace loadproof::subjects
