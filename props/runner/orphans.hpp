#pragma once

#include <sys/types.h>

// What a child starts may leave its process group and outlive it. This process adopts such orphans, to end them.
namespace loadproof::runner {

// Call it once in each process, before that starts any child.
void adopt_orphans();

// Marks a child as one that has an owner, who will wait for it.
void claim_child(pid_t process);
void disclaim_child(pid_t process);

// Kills and waits for every child that is not claimed, and for all that those leave behind.
void end_orphans();

}  // namespace loadproof::runner
