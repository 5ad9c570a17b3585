// libcudart is a layer over the driver, as NVIDIA's is. It is built once for each major version, against that header.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "books.hpp"

namespace loadproof::stand_in {

// The driver's errors have the runtime's numbers. A failure is kept for cudaGetLastError.
cudaError_t noted(CUresult result);

// Starts the driver, and gives this thread the first device's context unless it has one.
[[nodiscard]] CUresult enter_context();

// Makes a call of the driver's as the runtime would.
template <class... Parameters, class... Arguments>
cudaError_t in_context(CUresult (*call)(Parameters...), Arguments... arguments) {
    const CUresult entered = enter_context();
    return noted(entered == CUDA_SUCCESS ? call(arguments...) : entered);
}

// The same for one that needs no context.
template <class... Parameters, class... Arguments>
cudaError_t once_started(CUresult (*call)(Parameters...), Arguments... arguments) {
    const CUresult started = cuInit(0);
    return noted(started == CUDA_SUCCESS ? call(arguments...) : started);
}

}  // namespace loadproof::stand_in
