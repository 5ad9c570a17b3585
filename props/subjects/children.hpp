#pragma once

#include <sys/types.h>

#include <exception>
#include <string>

#include "io/descriptor.hpp"

// Child processes. What one starts may leave its process group and outlive it, so this process adopts such orphans.
namespace loadproof::subjects {

// Thrown when Ctrl-C is seen, so that workers and scratch folders are cleaned up on the way out.
struct Interrupted : std::exception {
    [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

// "killed by signal 11 (Segmentation fault)", "exited with status 1".
[[nodiscard]] std::string described_end(int wait_status);

struct Pipe {
    Descriptor read_end;
    Descriptor write_end;
};

[[nodiscard]] Pipe new_pipe();

// Kills a claimed child and all that it leaves behind, and gives its wait status.
int end_child(pid_t process);

// Call it once in each process, before that starts any child.
void adopt_orphans();

// Marks a child as one that has an owner, who will wait for it.
void claim_child(pid_t process);

}  // namespace loadproof::subjects
