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

// One connection for all the threads of a process. It is never closed, since programs free memory as they exit.
template <const char* const& socket_variable>
class Client {
public:
    // Call it when the library is loaded: a program may clear its environment before it first uses a GPU.
    static void prepare() {
        if (const char* name = std::getenv(socket_variable)) {
            const std::size_t length = std::string_view(name).copy(&address_.sun_path[1], sizeof address_.sun_path - 1);
            address_size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
        }
        ::on_exit(say_farewell, nullptr);
        // A forked child is a process of its own, and must not keep its parent's memory booked.
        ::pthread_atfork([] { mutex_.lock(); }, [] { mutex_.unlock(); },
                         [] {
                             if (socket_ >= 0) ::close(socket_);
                             socket_ = -1;
                             mutex_.unlock();
                         });
    }

    // Without the books nothing may succeed, so this ends the program if they cannot be reached.
    static Reply ask(const Request& request) {
        const std::scoped_lock lock(mutex_);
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
    // Only a parent can learn how a process ended, and loadproof may be no more than a grandparent.
    static void say_farewell(int status, void* /*nothing*/) {
        if (status == 0 && socket_ >= 0) ask({.verb = Verb::farewell});
    }

    template <class Call>
    static auto retried(const Call& call) {
        auto result = call();
        while (result < 0 && errno == EINTR) result = call();
        return result;
    }

    static void connect() {
        socket_ = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
        const auto* generic = reinterpret_cast<const sockaddr*>(&address_);
        if (retried([&] { return ::connect(socket_, generic, address_size_); }) != 0) give_up();
    }

    [[noreturn]] static void give_up() {
        (void)std::fputs("loadproof: the ledger cannot be reached; these libraries work only under loadproof\n",
                         stderr);
        ::_exit(125);
    }

    // NOLINTBEGIN(*-avoid-non-const-global-variables): a process has one connection.
    static constinit inline std::mutex mutex_;
    static constinit inline int socket_ = -1;
    static constinit inline sockaddr_un address_{.sun_family = AF_UNIX};
    static constinit inline socklen_t address_size_ = 0;
    // NOLINTEND(*-avoid-non-const-global-variables)
};

}  // namespace loadproof::ledger
