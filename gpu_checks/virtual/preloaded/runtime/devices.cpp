#include <utility>

#include "runtime/runtime.hpp"

namespace loadproof::stand_in {
namespace {

constinit thread_local cudaError_t last_error = cudaSuccess;

// The runtime holds each primary context once, and for good.
CUresult enter_primary_context(int device) {
    static constinit std::mutex mutex;
    static constinit std::array<CUcontext, ledger::most_gpus> contexts{};
    CHECKED(cuDeviceGet(&device, device));
    const std::scoped_lock lock(mutex);
    CUcontext& context = contexts.at(static_cast<std::size_t>(device));
    if (context == nullptr) {
        CHECKED(cuDevicePrimaryCtxRetain(&context, device));
    }
    return cuCtxSetCurrent(context);
}

CUresult current_device(int* device) {
    const CUresult result = cuCtxGetDevice(device);
    return result == CUDA_ERROR_INVALID_CONTEXT ? cuDeviceGet(device, 0) : result;
}

CUresult reset_current_device() {
    int device = 0;
    CHECKED(current_device(&device));
    return cuDevicePrimaryCtxReset(device);
}

CUresult describe_device(cudaDeviceProp* properties, int device) {
    if (properties == nullptr) return CUDA_ERROR_INVALID_VALUE;
    cudaDeviceProp& card = *properties = {};
    CHECKED(cuDeviceGetName(&card.name[0], sizeof card.name, device));
    CHECKED(cuDeviceGetUuid(&card.uuid, device));
    CHECKED(cuDeviceTotalMem(&card.totalGlobalMem, device));
    const auto set = [device]<class Field>(Field& field, cudaDeviceAttr attribute) {
        int value = 0;
        cuDeviceGetAttribute(&value, static_cast<CUdevice_attribute>(attribute), device);
        field = static_cast<Field>(value);
    };
    set(card.major, cudaDevAttrComputeCapabilityMajor);
    set(card.minor, cudaDevAttrComputeCapabilityMinor);
    set(card.multiProcessorCount, cudaDevAttrMultiProcessorCount);
    set(card.pciBusID, cudaDevAttrPciBusId);
    set(card.warpSize, cudaDevAttrWarpSize);
    set(card.maxThreadsPerBlock, cudaDevAttrMaxThreadsPerBlock);
    set(card.maxThreadsPerMultiProcessor, cudaDevAttrMaxThreadsPerMultiProcessor);
    set(card.maxBlocksPerMultiProcessor, cudaDevAttrMaxBlocksPerMultiprocessor);
    set(card.maxThreadsDim[0], cudaDevAttrMaxBlockDimX);
    set(card.maxThreadsDim[1], cudaDevAttrMaxBlockDimY);
    set(card.maxThreadsDim[2], cudaDevAttrMaxBlockDimZ);
    set(card.maxGridSize[0], cudaDevAttrMaxGridDimX);
    set(card.maxGridSize[1], cudaDevAttrMaxGridDimY);
    set(card.maxGridSize[2], cudaDevAttrMaxGridDimZ);
    set(card.sharedMemPerBlock, cudaDevAttrMaxSharedMemoryPerBlock);
    set(card.sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin);
    set(card.sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    set(card.reservedSharedMemPerBlock, cudaDevAttrReservedSharedMemoryPerBlock);
    set(card.regsPerBlock, cudaDevAttrMaxRegistersPerBlock);
    set(card.regsPerMultiprocessor, cudaDevAttrMaxRegistersPerMultiprocessor);
    set(card.totalConstMem, cudaDevAttrTotalConstantMemory);
    set(card.memPitch, cudaDevAttrMaxPitch);
    set(card.textureAlignment, cudaDevAttrTextureAlignment);
    set(card.l2CacheSize, cudaDevAttrL2CacheSize);
    set(card.memoryBusWidth, cudaDevAttrGlobalMemoryBusWidth);
    set(card.asyncEngineCount, cudaDevAttrAsyncEngineCount);
    set(card.concurrentKernels, cudaDevAttrConcurrentKernels);
    set(card.cooperativeLaunch, cudaDevAttrCooperativeLaunch);
    set(card.clusterLaunch, cudaDevAttrClusterLaunch);
    set(card.unifiedAddressing, cudaDevAttrUnifiedAddressing);
    set(card.canMapHostMemory, cudaDevAttrCanMapHostMemory);
    set(card.hostRegisterSupported, cudaDevAttrHostRegisterSupported);
    set(card.managedMemory, cudaDevAttrManagedMemory);
    set(card.concurrentManagedAccess, cudaDevAttrConcurrentManagedAccess);
    set(card.memoryPoolsSupported, cudaDevAttrMemoryPoolsSupported);
    return CUDA_SUCCESS;
}

}  // namespace

cudaError_t noted(CUresult result) {
    if (result != CUDA_SUCCESS) last_error = static_cast<cudaError_t>(result);
    return static_cast<cudaError_t>(result);
}

CUresult enter_context() {
    CUcontext context = nullptr;
    CHECKED(cuInit(0));
    CHECKED(cuCtxGetCurrent(&context));
    return context != nullptr ? CUDA_SUCCESS : enter_primary_context(0);
}

}  // namespace loadproof::stand_in

using namespace loadproof::stand_in;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorName(cudaError_t error) {
#define NAMED(code) \
    case code: return #code
    switch (error) {
        NAMED(cudaSuccess);
        NAMED(cudaErrorInvalidValue);
        NAMED(cudaErrorMemoryAllocation);
        NAMED(cudaErrorNoDevice);
        NAMED(cudaErrorInvalidDevice);
        NAMED(cudaErrorNotSupported);
        default: return "cudaErrorUnknown";
    }
#undef NAMED
}

const char* cudaGetErrorString(cudaError_t error) {
    if (error == cudaSuccess) return "no error";
    return error == cudaErrorMemoryAllocation ? "out of memory" : cudaGetErrorName(error);
}

cudaError_t cudaDriverGetVersion(int* version) { return noted(cuDriverGetVersion(version)); }

cudaError_t cudaRuntimeGetVersion(int* version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
    if (count != nullptr) *count = 0;
    return once_started(cuDeviceGetCount, count);
}

cudaError_t cudaSetDevice(int device) { return once_started(enter_primary_context, device); }
cudaError_t cudaGetDevice(int* device) { return once_started(current_device, device); }
cudaError_t cudaDeviceReset() { return once_started(reset_current_device); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
    return once_started(describe_device, properties, device);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
    return once_started(cuDeviceGetAttribute, value, static_cast<CUdevice_attribute>(attribute), device);
}

// The documented defaults. To raise one takes memory, so cudaDeviceSetLimit is not here.
cudaError_t cudaDeviceGetLimit(std::size_t* value, cudaLimit limit) {
    *value = 0;
    if (limit == cudaLimitStackSize) *value = 1024;
    if (limit == cudaLimitPrintfFifoSize) *value = 1U << 20U;
    if (limit == cudaLimitMallocHeapSize) *value = 8U << 20U;
    return noted(enter_context());
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int length, int device) {
    return once_started(cuDeviceGetPCIBusId, text, length, device);
}

cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* text) {
    return once_started(cuDeviceGetByPCIBusId, device, text);
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
    return once_started(cuDeviceCanAccessPeer, can, device, peer);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** call, unsigned cuda_version,
                                             unsigned long long flags, cudaDriverEntryPointQueryResult* status) {
    return once_started(cuGetProcAddress, name, call, static_cast<int>(cuda_version), flags,
                        reinterpret_cast<CUdriverProcAddressQueryResult*>(status));
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** call, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
    return cudaGetDriverEntryPointByVersion(name, call, CUDART_VERSION, flags, status);
}
