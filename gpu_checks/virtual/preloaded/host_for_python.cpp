// A Python function runs in a fork of its user's process, which loadproof did not start and may not look into. So that
// fork forks again: the child joins a virtual host, and the parent answers it.
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>

#include "host/answers.hpp"
#include "host/filter.hpp"

extern "C" void loadproof_join_host(int socket) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    loadproof::virtual_host::join(socket);
}

// It returns once that child has ended.
extern "C" void loadproof_serve_host(const char* folder, int socket, int child) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    const loadproof::Descriptor end(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)));
    const loadproof::virtual_host::HostFolder host(folder);
    host.clear_log();  // So far it has only what the bridge's own Python asked as it started.
    loadproof::virtual_host::serve(host, socket, end.number());
}
