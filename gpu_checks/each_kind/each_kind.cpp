// Makes each kind of allocation on every GPU, and holds them all at once. It has no kernel, so it needs no nvcc.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

void check(int result, const char* call) {
    if (result == 0) return;
    (void)std::fprintf(stderr, "%s failed with %d\n", call, result);
    std::exit(1);
}

#define CHECK(call) check(call, #call)

// As ggml grows its pool: the handle goes at once, and the memory stays until it is unmapped.
void map_virtual_memory(int device, CUdeviceptr address, std::size_t bytes) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    CUmemGenericAllocationHandle handle = 0;
    CHECK(cuMemCreate(&handle, bytes, &properties, 0));
    CHECK(cuMemMap(address, bytes, 0, handle, 0));
    CHECK(cuMemRelease(handle));
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CHECK(cuMemSetAccess(address, bytes, &access, 1));
}

// Each size is a different bit, so a total shows which one went missing. Two are not whole granules.
void allocate_each_kind(int device) {
    void* plain = nullptr;
    void* pitched = nullptr;
    void* managed = nullptr;
    void* in_order = nullptr;
    void* pinned = nullptr;
    std::size_t pitch = 0;
    cudaStream_t stream = nullptr;
    CUdeviceptr by_the_driver = 0;
    CUdeviceptr pool = 0;
    std::vector<char> registered(2 * mebibyte);

    CHECK(cudaSetDevice(device));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&plain, (256 * mebibyte) + 1));
    CHECK(cuMemAlloc(&by_the_driver, 128 * mebibyte));
    CHECK(cudaMallocPitch(&pitched, &pitch, 1000, 1024));
    CHECK(cudaMallocManaged(&managed, 16 * mebibyte));
    CHECK(cudaMallocAsync(&in_order, 64 * mebibyte, stream));
    CHECK(cuMemAddressReserve(&pool, 1024 * mebibyte, 0, 0, 0));
    map_virtual_memory(device, pool, 32 * mebibyte);
    map_virtual_memory(device, pool + (32 * mebibyte), 8 * mebibyte);
    CHECK(cudaMallocHost(&pinned, 4 * mebibyte));
    CHECK(cudaHostRegister(registered.data(), registered.size(), cudaHostRegisterDefault));

    // Managed memory comes to the GPU only when it is written there.
    CHECK(cudaMemset(managed, 0, 16 * mebibyte));
    CHECK(cudaMemcpyAsync(plain, pinned, 4 * mebibyte, cudaMemcpyHostToDevice, stream));
    CHECK(cudaDeviceSynchronize());

    CHECK(cudaHostUnregister(registered.data()));
    CHECK(cudaFreeHost(pinned));
    CHECK(cuMemUnmap(pool, 40 * mebibyte));
    CHECK(cuMemAddressFree(pool, 1024 * mebibyte));
    CHECK(cudaFreeAsync(in_order, stream));
    CHECK(cuMemFree(by_the_driver));
    for (void* block : {managed, pitched, plain}) CHECK(cudaFree(block));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaStreamDestroy(stream));
}

}  // namespace

int main() {
    int devices = 0;
    CHECK(cudaGetDeviceCount(&devices));

    // The second round would raise the peak if a free had gone unseen.
    for (int round = 0; round < 2; ++round) {
        for (int device = 0; device < devices; ++device) allocate_each_kind(device);
    }
}
