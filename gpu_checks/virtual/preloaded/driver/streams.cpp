// All work is done as soon as it is asked for, and every graph is empty.
#include "driver/driver.hpp"

namespace loadproof::stand_in {
namespace {

// The streams that need not be created, of which only the thread's own can be captured.
bool is_a_default(CUstream stream) {
    return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

std::atomic<bool>& capture_flag_of(CUstream stream) {
    static constinit thread_local std::atomic<bool> of_this_thread = false;
    return is_a_default(stream) ? of_this_thread : stream->is_captured;
}

}  // namespace

CUresult device_of(CUstream stream, CUdevice& device) {
    return is_a_default(stream) ? cuCtxGetDevice(&device) : give(&device, stream->device);
}

bool is_captured(CUstream stream) { return capture_flag_of(stream); }

}  // namespace loadproof::stand_in

using namespace loadproof::stand_in;

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
    CUdevice device = 0;
    CHECKED(cuCtxGetDevice(&device));
    return stream == nullptr ? CUDA_ERROR_INVALID_VALUE : give(stream, new CUstream_st{.device = device});
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
    return cuStreamCreate(stream, flags);
}

CUresult cuStreamDestroy(CUstream stream) {
    if (is_a_default(stream)) return CUDA_ERROR_INVALID_HANDLE;
    delete stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice* device) { return device_of(stream, *device); }

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
    return capture_flag_of(stream).exchange(true) ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
    return capture_flag_of(stream).exchange(false) ? give(graph, new_handle<CUgraph>()) : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
    return give(status, is_captured(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuLaunchHostFunc(CUstream /*stream*/, CUhostFn function, void* argument) {
    function(argument);
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent /*start*/, CUevent /*end*/) { return give(milliseconds, 0); }
