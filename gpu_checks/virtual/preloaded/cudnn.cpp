// cuDNN's graph API, in which every operation has one engine that needs no workspace. The numbers are cudnn_graph.h's.
#include <cstring>

#include "books.hpp"

namespace {

// Torch refuses a version that is older than the one it was built with.
constexpr std::array version{9, 99, 0};

}  // namespace

int loadproof::stand_in::launch_from(const void* call_site) {
    constexpr int device_allocation_failed = 4007;
    return cuLoadproofLaunch(call_site) ? 0 : device_allocation_failed;
}

extern "C" {

std::size_t cudnnGetVersion() { return (version[0] * 10'000) + (version[1] * 100); }
std::size_t cudnnGetCudartVersion() { return 13'000; }

int cudnnGetProperty(unsigned which, int* value) {
    *value = version.at(which);
    return 0;
}

const char* cudnnGetErrorString(int status) {
    return status == 0 ? "CUDNN_STATUS_SUCCESS" : "CUDNN_STATUS_NOT_SUPPORTED";
}

void cudnnGetLastErrorString(char* text, std::size_t length) {
    if (length > 0) *text = '\0';
}

int cudnnBackendCreateDescriptor(int /*kind*/, void** descriptor) {
    *descriptor = loadproof::stand_in::new_handle<void*>();
    return 0;
}

// A descriptor that is asked for is the caller's own, and needs no filling in. There are no knobs and no notes.
int cudnnBackendGetAttribute(void* /*descriptor*/, int name, int type, std::int64_t wanted, std::int64_t* count,
                             void* values) {
    constexpr int knob_choices = 302;
    constexpr int knob_info = 1302;
    constexpr int int64 = 3;
    constexpr int int32 = 23;
    constexpr int descriptor = 15;
    const bool is_an_integer = type == int64 || type == int32;
    const bool has_one = is_an_integer || (type == descriptor && name != knob_choices && name != knob_info);
    if (count != nullptr) *count = has_one ? 1 : 0;
    if (is_an_integer && wanted > 0 && values != nullptr) std::memset(values, 0, type == int64 ? 8 : 4);
    return 0;
}
}
