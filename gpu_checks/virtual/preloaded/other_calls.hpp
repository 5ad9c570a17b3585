// What the generated calls do. It includes nothing, since thirteen libraries compile it.
#pragma once

namespace loadproof::stand_in {

// Ends the rehearsal as `unavailable`, and gives the status back.
int missing(const char* call, int status);

int make_handle(void** handle);

// Each library that has calls of the kind `launch` defines this, to give its own status for want of memory.
int launch_from(const void* call_site);

}  // namespace loadproof::stand_in
