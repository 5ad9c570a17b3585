// Addresses cost nothing. The memory is booked when it is created, and the ledger knows how long it lives.
#include "driver/driver.hpp"

using namespace loadproof;
using namespace loadproof::stand_in;

CUresult cuMemGetAllocationGranularity(std::size_t* granule, const CUmemAllocationProp* /*properties*/,
                                       CUmemAllocationGranularity_flags /*which*/) {
    return give(granule, ledger::granule);
}

CUresult cuMemAddressReserve(CUdeviceptr* address, std::size_t bytes, std::size_t alignment, CUdeviceptr /*wish*/,
                             unsigned long long /*flags*/) {
    if (bytes == 0 || bytes % ledger::granule != 0) return CUDA_ERROR_INVALID_VALUE;
    CHECKED(give(address, new_device_address(bytes, std::max<std::size_t>(alignment, ledger::granule))));
    return *address == 0 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t bytes, const CUmemAllocationProp* properties,
                     unsigned long long /*flags*/) {
    if (handle == nullptr || properties == nullptr || bytes % ledger::granule != 0) return CUDA_ERROR_INVALID_VALUE;
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) return unsupported("cuMemCreate on the host");
    ledger::Block block{.kind = ledger::Kind::virtual_memory, .bytes = bytes};
    CHECKED(gpu_of(properties->location.id, block.gpu));
    const auto made = new_handle<std::uintptr_t>();
    CHECKED(result_of(Books::ask({.verb = ledger::Verb::create, .block = block, .handle = made})));
    return give(handle, made);
}

CUresult cuMemMap(CUdeviceptr address, std::size_t bytes, std::size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long /*flags*/) {
    if (offset != 0 || address % ledger::granule != 0 || bytes % ledger::granule != 0) return CUDA_ERROR_INVALID_VALUE;
    const ledger::Block range{.address = address, .bytes = bytes};
    return result_of(Books::ask({.verb = ledger::Verb::map, .block = range, .handle = handle}));
}

CUresult cuMemUnmap(CUdeviceptr address, std::size_t bytes) {
    return result_of(Books::ask({.verb = ledger::Verb::unmap, .block = {.address = address, .bytes = bytes}}));
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    return result_of(Books::ask({.verb = ledger::Verb::release, .handle = handle}));
}
