// Every allocation but those of the virtual-memory calls.
#include <sys/mman.h>

#include "driver/driver.hpp"

namespace loadproof::stand_in {
namespace {

using ledger::Block;
using ledger::Kind;
using ledger::Verb;

constexpr std::size_t pitch_unit = 512;

// Only the host reads or writes these, so they take real memory only where it does.
bool is_mapped_here(Kind kind) { return kind == Kind::managed || kind == Kind::pinned; }

CUdeviceptr new_host_address(std::size_t bytes) {
    void* start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? 0 : reinterpret_cast<CUdeviceptr>(start);
}

void unmap(const Block& block) {
    if (is_mapped_here(block.kind)) ::munmap(reinterpret_cast<void*>(block.address), block.bytes);
}

CUresult book(CUdeviceptr* address, Block block) {
    if (address == nullptr || block.bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    block.address = is_mapped_here(block.kind) ? new_host_address(block.bytes) : new_device_address(block.bytes);
    if (block.address == 0) {
        if (!is_on_the_host(block.kind)) Books::ask({.verb = Verb::note_refusal, .block = block});
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    const CUresult result = result_of(Books::ask({.verb = Verb::allocate, .block = block}));
    if (result == CUDA_SUCCESS) return give(address, block.address);
    unmap(block);
    return result;
}

CUresult place_in_context(Block& block) {
    CUcontext context = nullptr;
    CHECKED(current_context(context));
    block.gpu = context->gpu;
    block.context = reinterpret_cast<std::uintptr_t>(context);
    return CUDA_SUCCESS;
}

CUresult allocate_in_context(CUdeviceptr* address, Kind kind, std::size_t bytes) {
    Block block{.kind = kind, .bytes = bytes};
    CHECKED(place_in_context(block));
    return book(address, block);
}

CUresult allocate_in_order(CUdeviceptr* address, std::size_t bytes, CUdevice device, CUstream stream) {
    // There the memory would be the graph's, and would come and go with its launches.
    if (is_captured(stream)) return unsupported("a stream-ordered allocation inside a captured graph");
    if (bytes == 0) return give(address, 0);
    Block block{.kind = Kind::stream_ordered, .bytes = bytes};
    CHECKED(gpu_of(device, block.gpu));
    return book(address, block);
}

CUresult free_block(CUdeviceptr address, Kind kind) {
    const ledger::Reply reply = Books::ask({.verb = Verb::free, .block = {.kind = kind, .address = address}});
    CHECKED(result_of(reply));
    unmap(reply.block);
    return CUDA_SUCCESS;
}

// A pool is only a name for its device.
CUmemoryPool pool_of(CUdevice device) { return reinterpret_cast<CUmemoryPool>(std::intptr_t{device} + 1); }
CUdevice device_of_pool(CUmemoryPool pool) { return static_cast<CUdevice>(reinterpret_cast<std::intptr_t>(pool) - 1); }

}  // namespace

// They descend, as a real driver's do. Torch's allocator breaks ties by address, so their order moves its peak.
CUdeviceptr new_device_address(std::size_t bytes, std::size_t alignment) {
    constexpr std::size_t most_bytes = std::size_t{1} << 48U;
    static constinit std::atomic<CUdeviceptr> lowest = 4 * first_device_address;
    if (bytes > most_bytes || alignment > most_bytes) return 0;
    const CUdeviceptr start = lowest -= bytes + alignment;
    return (start + alignment - 1) / alignment * alignment;
}

}  // namespace loadproof::stand_in

using namespace loadproof::stand_in;

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
    CUcontext context = nullptr;
    CHECKED(current_context(context));
    note_reading("cuMemGetInfo");
    const loadproof::ledger::Reply reply = description_of(context->gpu);
    if (free != nullptr) *free = reply.free_bytes;
    if (total != nullptr) *total = reply.card.total_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
    return allocate_in_context(address, Kind::plain, bytes);
}

CUresult cuMemAllocPitch(CUdeviceptr* address, std::size_t* pitch, std::size_t width, std::size_t rows,
                         unsigned /*element_bytes*/) {
    std::size_t bytes = 0;
    if (width > SIZE_MAX - pitch_unit) return CUDA_ERROR_INVALID_VALUE;
    CHECKED(give(pitch, (width + pitch_unit - 1) / pitch_unit * pitch_unit));
    return allocate_in_context(address, Kind::pitched, __builtin_mul_overflow(*pitch, rows, &bytes) ? SIZE_MAX : bytes);
}

CUresult cuMemAllocManaged(CUdeviceptr* address, std::size_t bytes, unsigned /*flags*/) {
    return allocate_in_context(address, Kind::managed, bytes);
}

CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream stream) {
    CUdevice device = 0;
    CHECKED(device_of(stream, device));
    return allocate_in_order(address, bytes, device, stream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t bytes, CUmemoryPool pool, CUstream stream) {
    return allocate_in_order(address, bytes, device_of_pool(pool), stream);
}

CUresult cuMemFree(CUdeviceptr address) { return address == 0 ? CUDA_SUCCESS : free_block(address, Kind::plain); }
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream /*stream*/) { return cuMemFree(address); }

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
    CHECKED(cuDeviceGet(&device, device));
    return give(pool, pool_of(device));
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) { return cuDeviceGetDefaultMemPool(pool, device); }

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) return unsupported("a memory pool on the host");
    if (properties->maxSize != 0) return unsupported("a memory pool with a largest size");
    return cuDeviceGetDefaultMemPool(pool, properties->location.id);
}

CUresult cuMemHostAlloc(void** start, std::size_t bytes, unsigned /*flags*/) {
    CUdeviceptr address = 0;
    CHECKED(give(start, nullptr));
    if (bytes == 0) return CUDA_SUCCESS;
    CHECKED(allocate_in_context(&address, Kind::pinned, bytes));
    return give(start, reinterpret_cast<void*>(address));
}

CUresult cuMemAllocHost(void** start, std::size_t bytes) { return cuMemHostAlloc(start, bytes, 0); }

CUresult cuMemFreeHost(void* start) {
    return start == nullptr ? CUDA_SUCCESS : free_block(reinterpret_cast<CUdeviceptr>(start), Kind::pinned);
}

CUresult cuMemHostRegister(void* start, std::size_t bytes, unsigned /*flags*/) {
    Block block{.kind = Kind::registered, .address = reinterpret_cast<CUdeviceptr>(start), .bytes = bytes};
    if (start == nullptr || bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    CHECKED(place_in_context(block));
    const CUresult result = result_of(Books::ask({.verb = Verb::allocate, .block = block}));
    if (result == CUDA_SUCCESS) note_registered(block.address, bytes);
    return result == CUDA_ERROR_INVALID_VALUE ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : result;
}

CUresult cuMemHostUnregister(void* start) {
    note_unregistered(reinterpret_cast<CUdeviceptr>(start));
    const CUresult result = free_block(reinterpret_cast<CUdeviceptr>(start), Kind::registered);
    return result == CUDA_SUCCESS ? result : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* start, unsigned /*flags*/) {
    CHECKED(cuMemGetAddressRange(nullptr, nullptr, reinterpret_cast<CUdeviceptr>(start)));
    return give(address, reinterpret_cast<CUdeviceptr>(start));
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, std::size_t* bytes, CUdeviceptr address) {
    const loadproof::ledger::Reply reply = Books::ask({.verb = Verb::find, .block = {.address = address}});
    CHECKED(result_of(reply));
    if (start != nullptr) *start = reply.block.address;
    if (bytes != nullptr) *bytes = reply.block.bytes;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
    const loadproof::ledger::Reply reply = Books::ask({.verb = Verb::find, .block = {.address = address}});
    CHECKED(result_of(reply));
    const Block& block = reply.block;
    switch (attribute) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            return give(static_cast<unsigned*>(value),
                        is_on_the_host(block.kind) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        case CU_POINTER_ATTRIBUTE_IS_MANAGED:
            return give(static_cast<unsigned*>(value), block.kind == Kind::managed ? 1 : 0);
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give(static_cast<int*>(value), device_of(block.gpu));
        case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return give(static_cast<CUdeviceptr*>(value), address);
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return give(static_cast<CUdeviceptr*>(value), block.address);
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return give(static_cast<std::size_t*>(value), block.bytes);
        default: return unsupported("cuPointerGetAttribute of attribute " + std::to_string(attribute));
    }
}
