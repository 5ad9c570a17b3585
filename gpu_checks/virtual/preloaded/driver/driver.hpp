// What the parts of libcuda.so.1 ask of one another.
#pragma once

#include <cuda.h>

#include "books.hpp"

// cuda.h leaves these types for the driver to define.
struct CUctx_st {
    CUdevice device = 0;
    std::uint32_t gpu = 0;  // The ledger's number for it.
};

struct CUstream_st {
    CUdevice device = 0;
    std::atomic<bool> is_captured = false;
};

namespace loadproof::stand_in {

// Both fail before cuInit.
[[nodiscard]] CUresult gpu_of(CUdevice device, std::uint32_t& gpu);
[[nodiscard]] CUresult current_context(CUcontext& context);

// -1 for a GPU that this process does not see.
[[nodiscard]] CUdevice device_of(std::uint32_t gpu);

[[nodiscard]] CUresult device_of(CUstream stream, CUdevice& device);
[[nodiscard]] bool is_captured(CUstream stream);

// Addresses on a GPU lie above all of the host's, so that a program which reads one crashes as it really would.
inline constexpr CUdeviceptr first_device_address = CUdeviceptr{1} << 60U;

// Zero if that many bytes cannot be addressed.
[[nodiscard]] CUdeviceptr new_device_address(std::size_t bytes, std::size_t alignment = ledger::granule);

[[nodiscard]] inline CUresult result_of(const ledger::Reply& reply) {
    if (reply.status == ledger::Status::done) return CUDA_SUCCESS;
    return reply.status == ledger::Status::out_of_memory ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_VALUE;
}

[[nodiscard]] inline CUresult unsupported(std::string_view what) {
    report_missing(what);
    return CUDA_ERROR_NOT_SUPPORTED;
}

// For a call whose whole work is to give one value.
template <class Value>
[[nodiscard]] CUresult give(Value* place, std::type_identity_t<Value> value) {
    if (place == nullptr) return CUDA_ERROR_INVALID_VALUE;
    *place = value;
    return CUDA_SUCCESS;
}

}  // namespace loadproof::stand_in
