#pragma once

#include "host/host_folder.hpp"

namespace loadproof::virtual_host {

// Waits for a process to `join` at the other end of the socket. Then answers it, and all that it starts, until `stop`
// can be read.
void serve(HostFolder folder, int socket, int stop);

}  // namespace loadproof::virtual_host
