#pragma once

namespace loadproof {

// From here on, Ctrl-C, SIGTERM and SIGHUP only set a flag, so that long work can stop and clean up after itself.
void defer_interrupts();

[[nodiscard]] bool is_interrupted();

// Ends the process by the deferred signal, if there was one, so that a calling script stops too.
void deliver_interrupt();

}  // namespace loadproof
