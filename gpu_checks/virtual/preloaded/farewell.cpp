// Tells the ledger how each process ends. Only a parent can learn that from the kernel, and a launcher may keep it to
// itself. All of this is safe in a signal handler and after vfork.
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "ledger/client.hpp"

namespace {

using namespace loadproof::ledger;

constinit std::array<SocketAddress, 2> ledgers;  // NOLINT(*-avoid-non-const-global-variables): they are the process's.

// On a connection of its own, since a thread that crashed may hold the usual one.
void say_farewell(int wait_status) {
    const Request request{.verb = Verb::farewell, .wait_status = wait_status};
    for (const SocketAddress& ledger : ledgers) {
        if (!ledger.is_known()) continue;
        const int socket = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (ledger.connect(socket) == 0) ::send(socket, &request, sizeof request, MSG_NOSIGNAL);
        ::close(socket);
    }
}

void tell_of_an_exit(int status) { say_farewell(W_EXITCODE(status & 0xff, 0)); }

void tell_of_a_crash(int signal) {
    say_farewell(W_EXITCODE(0, signal));
    (void)std::signal(signal, SIG_DFL);
    (void)std::raise(signal);
}

[[gnu::constructor]] void watch_for_the_end() {
    ledgers[0].read_from(virtual_socket_variable);
    ledgers[1].read_from(recording_socket_variable);
    ::on_exit([](int status, void* /*nothing*/) { tell_of_an_exit(status); }, nullptr);
    for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
        struct sigaction action{};
        if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
        action.sa_handler = tell_of_a_crash;
        action.sa_flags = SA_ONSTACK;  // Go insists on it.
        ::sigaction(signal, &action, nullptr);
    }
}

}  // namespace

extern "C" {

// Forked workers end this way, past the handlers of exit.
void _exit(int status) {
    tell_of_an_exit(status);
    for (;;) ::syscall(SYS_exit_group, status);
}

void _Exit(int status) noexcept { _exit(status); }
}
