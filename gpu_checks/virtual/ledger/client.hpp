// The ledger as a program's libraries reach it. This is all in the header, since each of them is linked on its own.
#pragma once

#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>

#include "ledger/protocol.hpp"

namespace loadproof::ledger {

// Where a ledger listens. Read it when the library is loaded: a program may clear its environment later.
class SocketAddress {
public:
    void read_from(const char* variable) {
        const char* name = std::getenv(variable);
        if (name == nullptr) return;
        const std::size_t length = std::string_view(name).copy(&address_.sun_path[1], sizeof address_.sun_path - 1);
        size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    }

    [[nodiscard]] bool is_known() const { return size_ > 0; }
    [[nodiscard]] int connect(int socket) const {
        return ::connect(socket, reinterpret_cast<const sockaddr*>(&address_), size_);
    }

private:
    sockaddr_un address_{.sun_family = AF_UNIX};
    socklen_t size_ = 0;
};

// One connection for all the threads of a process. It is never closed, since programs free memory as they exit.
template <const char* const& socket_variable>
class Client {
public:
    // Call it when the library is loaded.
    static void prepare() {
        address_.read_from(socket_variable);
        born_ = Clock::now();
        // A forked child is a process of its own, and must not keep its parent's memory booked.
        ::pthread_atfork([] { mutex_.lock(); }, [] { mutex_.unlock(); },
                         [] {
                             if (socket_ >= 0) ::close(socket_);
                             socket_ = -1;
                             born_ = Clock::now();
                             mutex_.unlock();
                         });
    }

    // Without the books nothing may succeed, so this ends the program if they cannot be reached.
    static Reply ask(Request request) {
        const std::scoped_lock lock(mutex_);
        request.born = born_;
        if (socket_ < 0) connect();
        Reply reply;
        if (retried([&] { return ::send(socket_, &request, sizeof request, MSG_NOSIGNAL); }) < 0) give_up();
        // NOLINTNEXTLINE(*BlockInCriticalSection): the lock is there to pair a reply with its request.
        if (retried([&] { return ::recv(socket_, &reply, sizeof reply, 0); }) != sizeof reply) give_up();
        return reply;
    }

    static void tell(Verb verb, std::string_view text) {
        Request request{.verb = verb};
        text.copy(request.text.data(), request.text.size());
        ask(request);
    }

private:
    template <class Call>
    static auto retried(const Call& call) {
        auto result = call();
        while (result < 0 && errno == EINTR) result = call();
        return result;
    }

    static void connect() {
        socket_ = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
        if (retried([] { return address_.connect(socket_); }) != 0) give_up();
    }

    [[noreturn]] static void give_up() {
        (void)std::fputs("loadproof: the ledger cannot be reached; these libraries work only under loadproof\n",
                         stderr);
        ::_exit(125);
    }

    // NOLINTBEGIN(*-avoid-non-const-global-variables): a process has one connection.
    static constinit inline std::mutex mutex_;
    static constinit inline int socket_ = -1;
    static constinit inline SocketAddress address_;
    static constinit inline Clock::time_point born_;
    // NOLINTEND(*-avoid-non-const-global-variables)
};

}  // namespace loadproof::ledger
