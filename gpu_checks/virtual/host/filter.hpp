// The seccomp filter that makes a process's questions about its machine wait for an answer. See seccomp_unotify(2).
#pragma once

#include <cstdint>
#include <expected>

#include "os/descriptor.hpp"

namespace loadproof::virtual_host {

// Puts this process and all that it will start under the filter, and sends the filter's listener down the socket. Where
// it cannot, it sends the errno, and ends the process: it must not go on to read the real machine.
void join(int socket);

// The error is an errno. It is zero where the other end closed in silence.
[[nodiscard]] std::expected<Descriptor, int> receive_listener(int socket);

// The calls of a 32-bit program have other numbers and other structs.
[[nodiscard]] bool is_native(std::uint32_t architecture, int call);

}  // namespace loadproof::virtual_host
