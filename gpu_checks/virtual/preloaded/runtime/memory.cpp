#include "runtime/runtime.hpp"

namespace loadproof::stand_in {
namespace {

CUdeviceptr* as_address(void** pointer) { return reinterpret_cast<CUdeviceptr*>(pointer); }
CUdeviceptr as_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// The driver refuses to allocate nothing, where the runtime gives a null pointer.
cudaError_t give_null(void** pointer) {
    if (pointer == nullptr) return noted(CUDA_ERROR_INVALID_VALUE);
    *pointer = nullptr;
    return noted(enter_context());
}

}  // namespace
}  // namespace loadproof::stand_in

using namespace loadproof::stand_in;

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) { return in_context(cuMemGetInfo, free, total); }

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
    return bytes == 0 ? give_null(pointer) : in_context(cuMemAlloc, as_address(pointer), bytes);
}

cudaError_t cudaMallocManaged(void** pointer, std::size_t bytes, unsigned flags) {
    return bytes == 0 ? give_null(pointer) : in_context(cuMemAllocManaged, as_address(pointer), bytes, flags);
}

cudaError_t cudaMallocPitch(void** pointer, std::size_t* pitch, std::size_t width, std::size_t rows) {
    if (width == 0 || rows == 0) return give_null(pointer);
    return in_context(cuMemAllocPitch, as_address(pointer), pitch, width, rows, 4U);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pitched, cudaExtent extent) {
    std::size_t rows = 0;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) rows = SIZE_MAX;
    *pitched = {.xsize = extent.width, .ysize = extent.height};
    return cudaMallocPitch(&pitched->ptr, &pitched->pitch, extent.width, rows);
}

cudaError_t cudaMallocAsync(void** pointer, std::size_t bytes, cudaStream_t stream) {
    return in_context(cuMemAllocAsync, as_address(pointer), bytes, stream);
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    return in_context(cuMemAllocFromPoolAsync, as_address(pointer), bytes, pool, stream);
}

cudaError_t cudaFree(void* pointer) { return in_context(cuMemFree, as_address(pointer)); }
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t /*stream*/) { return cudaFree(pointer); }

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
    return once_started(cuDeviceGetDefaultMemPool, pool, device);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
    return once_started(cuDeviceGetMemPool, pool, device);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
    const CUmemPoolProps of_the_driver{
        .location = {static_cast<CUmemLocationType>(properties->location.type), properties->location.id},
        .maxSize = properties->maxSize};
    return once_started(cuMemPoolCreate, pool, &of_the_driver);
}

cudaError_t cudaMallocHost(void** pointer, std::size_t bytes) { return in_context(cuMemAllocHost, pointer, bytes); }

cudaError_t cudaHostAlloc(void** pointer, std::size_t bytes, unsigned flags) {
    return in_context(cuMemHostAlloc, pointer, bytes, flags);
}

cudaError_t cudaFreeHost(void* pointer) { return in_context(cuMemFreeHost, pointer); }

cudaError_t cudaHostRegister(void* pointer, std::size_t bytes, unsigned flags) {
    return in_context(cuMemHostRegister, pointer, bytes, flags);
}

cudaError_t cudaHostUnregister(void* pointer) { return in_context(cuMemHostUnregister, pointer); }

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned flags) {
    return in_context(cuMemHostGetDevicePointer, as_address(on_device), on_host, flags);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
    CHECKED(noted(cuInit(0)));
    *attributes = {.type = cudaMemoryTypeUnregistered, .device = cudaInvalidDeviceId};
    const CUdeviceptr address = as_address(pointer);
    unsigned type = 0;
    unsigned is_managed = 0;
    if (cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) != CUDA_SUCCESS) return cudaSuccess;
    cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
    cuPointerGetAttribute(&attributes->device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);

    attributes->type = type == CU_MEMORYTYPE_HOST ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    if (is_managed != 0) attributes->type = cudaMemoryTypeManaged;
    attributes->devicePointer = reinterpret_cast<void*>(address);
    if (attributes->type != cudaMemoryTypeDevice) attributes->hostPointer = attributes->devicePointer;
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
    // The host can read managed memory, so a small copy into that is made. A large one would be weights.
    const bool is_dropped = kind == cudaMemcpyDeviceToDevice || (kind == cudaMemcpyHostToDevice && bytes > 4096);
    if (is_dropped) return noted(enter_context());
    if (kind == cudaMemcpyDeviceToHost) return in_context(cuMemcpyDtoH, to, as_address(from), bytes);
    return in_context(cuMemcpy, as_address(to), as_address(from), bytes);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    if (kind == cudaMemcpyDeviceToHost) return in_context(cuMemcpyDtoHAsync, to, as_address(from), bytes, stream);
    return cudaMemcpy(to, from, bytes, kind);
}

cudaError_t cudaMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                         std::size_t rows, cudaMemcpyKind kind) {
    if (kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice) return noted(enter_context());
    for (std::size_t row = 0; row < rows; ++row) {
        CHECKED(cudaMemcpy(static_cast<char*>(to) + (row * to_pitch),
                           static_cast<const char*>(from) + (row * from_pitch), width, kind));
    }
    return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t width, std::size_t rows, cudaMemcpyKind kind, cudaStream_t /*stream*/) {
    return cudaMemcpy2D(to, to_pitch, from, from_pitch, width, rows, kind);
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* /*symbol*/) {
    return in_context(cuMemAddressReserve, as_address(pointer), loadproof::ledger::granule, std::size_t{0},
                      CUdeviceptr{0}, 0ULL);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, std::size_t bytes, std::size_t /*offset*/,
                                 cudaMemcpyKind kind) {
    if (kind == cudaMemcpyDeviceToDevice) return noted(enter_context());
    return cudaMemcpy(to, symbol, bytes, cudaMemcpyDeviceToHost);
}
