// Stands before the real CUDA libraries, passes each call on, and tells a ledger what came of it. No type of CUDA's
// is needed: a result is an int, and an address or a handle is 64 bits.
#include <dlfcn.h>

#include <mutex>

#include "ledger/client.hpp"

namespace {

using namespace loadproof::ledger;
using Recording = Client<recording_socket_variable>;
using Address = std::uint64_t;

constexpr int out_of_memory = 2;
constexpr int symbol_not_found = 500;

// The first fields of CUmemAllocationProp.
struct AllocationProperties {
    int type;
    int handle_types;
    int location_type;
    int device;
};

[[gnu::constructor]] void find_the_ledger() { Recording::prepare(); }

// The libraries may have been opened privately, where RTLD_NEXT does not look.
void* real_call(const char* name) {
    for (const char* library : {"libcudart.so.13", "libcudart.so.12", "libcuda.so.1"}) {
        void* handle = ::dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
        if (void* call = handle == nullptr ? nullptr : ::dlsym(handle, name)) return call;
    }
    return ::dlsym(RTLD_NEXT, name);
}

template <class... Arguments>
int call_real(const char* name, Arguments... arguments) {
    void* call = real_call(name);
    return call == nullptr ? symbol_not_found : reinterpret_cast<int (*)(Arguments...)>(call)(arguments...);
}

// Only the outermost call is recorded, and no two at once: a freed address may be given out again straight away.
class Turn {
public:
    Turn() : lock_(mutex_) { ++depth_; }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { --depth_; }

    [[nodiscard]] static bool is_outermost() { return depth_ == 1; }

private:
    static constinit inline std::recursive_mutex mutex_;
    static constinit inline int depth_ = 0;
    std::scoped_lock<std::recursive_mutex> lock_;
};

// A process may see the GPUs under other numbers than the ledger does.
std::uint32_t gpu_of(int device) {
    Uuid uuid{};
    call_real("cuDeviceGetUuid_v2", &uuid, device);
    const std::uint32_t count = Recording::ask({.verb = Verb::describe}).gpu_count;
    for (std::uint32_t gpu = 0; gpu < count; ++gpu) {
        if (Recording::ask({.verb = Verb::describe, .block = {.gpu = gpu}}).card.uuid == uuid) return gpu;
    }
    Recording::tell(Verb::missing_call, "a GPU that loadproof does not see");
    return 0;
}

Block in_this_context(Kind kind, std::uint64_t bytes) {
    int device = 0;
    Address context = 0;
    call_real("cuCtxGetDevice", &device);
    call_real("cuCtxGetCurrent", &context);
    return {.kind = kind, .gpu = gpu_of(device), .bytes = bytes, .context = kind == Kind::stream_ordered ? 0 : context};
}

// Makes the call, and if it is the program's own, `record(result)`.
template <class Record, class... Arguments>
int recorded(const Record& record, const char* name, Arguments... arguments) {
    const Turn turn;
    const int result = call_real(name, arguments...);
    if (Turn::is_outermost()) record(result);
    return result;
}

void record_allocation(int result, const Address* address, Block block) {
    if (result == out_of_memory && !is_on_the_host(block.kind))
        Recording::ask({.verb = Verb::note_refusal, .block = block});
    if (result != 0) return;
    block.address = *address;
    if (is_on_the_host(block.kind) || block.address != 0) Recording::ask({.verb = Verb::allocate, .block = block});
}

template <class... Rest>
int allocate(const char* name, Kind kind, Address* address, std::size_t bytes, Rest... rest) {
    const auto record = [=](int result) { record_allocation(result, address, in_this_context(kind, bytes)); };
    return recorded(record, name, address, bytes, rest...);
}

template <class... Rest>
int allocate_rows(const char* name, Address* address, std::size_t* pitch, std::size_t width, std::size_t rows,
                  Rest... rest) {
    const auto record = [=](int result) {
        record_allocation(result, address, in_this_context(Kind::pitched, rows * (result == 0 ? *pitch : width)));
    };
    return recorded(record, name, address, pitch, width, rows, rest...);
}

int register_range(const char* name, Address address, std::size_t bytes, unsigned flags) {
    const auto record = [=](int result) {
        record_allocation(result, &address, in_this_context(Kind::registered, bytes));
    };
    return recorded(record, name, address, bytes, flags);
}

template <class... Arguments>
int told_if_done(const Request& request, const char* name, Arguments... arguments) {
    const auto record = [&request](int result) {
        if (result == 0) Recording::ask(request);
    };
    return recorded(record, name, arguments...);
}

template <class... Rest>
int give_back(const char* name, Kind kind, Address address, Rest... rest) {
    return told_if_done({.verb = Verb::free, .block = {.kind = kind, .address = address}}, name, address, rest...);
}

}  // namespace

#define ALLOCATES(name, kind) \
    int name(Address* address, std::size_t bytes) { return allocate(#name, Kind::kind, address, bytes); }
#define ALLOCATES_WITH(name, kind, Extra)                          \
    int name(Address* address, std::size_t bytes, Extra extra) {   \
        return allocate(#name, Kind::kind, address, bytes, extra); \
    }
#define ALLOCATES_FROM_A_POOL(name)                                                 \
    int name(Address* address, std::size_t bytes, void* pool, void* stream) {       \
        return allocate(#name, Kind::stream_ordered, address, bytes, pool, stream); \
    }
#define FREES(name, kind) \
    int name(Address address) { return give_back(#name, Kind::kind, address); }
#define FREES_IN_ORDER(name) \
    int name(Address address, void* stream) { return give_back(#name, Kind::plain, address, stream); }

extern "C" {

ALLOCATES(cudaMalloc, plain)
ALLOCATES(cuMemAlloc_v2, plain)
ALLOCATES(cudaMallocHost, pinned)
ALLOCATES(cuMemAllocHost_v2, pinned)
ALLOCATES_WITH(cudaHostAlloc, pinned, unsigned)
ALLOCATES_WITH(cuMemHostAlloc, pinned, unsigned)
ALLOCATES_WITH(cudaMallocManaged, managed, unsigned)
ALLOCATES_WITH(cuMemAllocManaged, managed, unsigned)
ALLOCATES_WITH(cudaMallocAsync, stream_ordered, void*)
ALLOCATES_WITH(cudaMallocAsync_ptsz, stream_ordered, void*)
ALLOCATES_WITH(cuMemAllocAsync, stream_ordered, void*)
ALLOCATES_WITH(cuMemAllocAsync_ptsz, stream_ordered, void*)
ALLOCATES_FROM_A_POOL(cudaMallocFromPoolAsync)
ALLOCATES_FROM_A_POOL(cudaMallocFromPoolAsync_ptsz)
ALLOCATES_FROM_A_POOL(cuMemAllocFromPoolAsync)
ALLOCATES_FROM_A_POOL(cuMemAllocFromPoolAsync_ptsz)
FREES(cudaFree, plain)
FREES(cuMemFree_v2, plain)
FREES(cudaFreeHost, pinned)
FREES(cuMemFreeHost, pinned)
FREES(cudaHostUnregister, registered)
FREES(cuMemHostUnregister, registered)
FREES_IN_ORDER(cudaFreeAsync)
FREES_IN_ORDER(cudaFreeAsync_ptsz)
FREES_IN_ORDER(cuMemFreeAsync)
FREES_IN_ORDER(cuMemFreeAsync_ptsz)

int cudaMallocPitch(Address* address, std::size_t* pitch, std::size_t width, std::size_t rows) {
    return allocate_rows("cudaMallocPitch", address, pitch, width, rows);
}

int cuMemAllocPitch_v2(Address* address, std::size_t* pitch, std::size_t width, std::size_t rows, unsigned element) {
    return allocate_rows("cuMemAllocPitch_v2", address, pitch, width, rows, element);
}

struct PitchedPointer {
    Address address;
    std::size_t pitch, width, height;
};

struct Extent {
    std::size_t width, height, depth;
};

int cudaMalloc3D(PitchedPointer* pointer, Extent extent) {
    const auto record = [=](int result) {
        const std::size_t bytes = extent.height * extent.depth * (result == 0 ? pointer->pitch : extent.width);
        record_allocation(result, &pointer->address, in_this_context(Kind::pitched, bytes));
    };
    return recorded(record, "cudaMalloc3D", pointer, extent);
}

int cudaHostRegister(Address address, std::size_t bytes, unsigned flags) {
    return register_range("cudaHostRegister", address, bytes, flags);
}

int cuMemHostRegister_v2(Address address, std::size_t bytes, unsigned flags) {
    return register_range("cuMemHostRegister_v2", address, bytes, flags);
}

int cuMemCreate(Address* handle, std::size_t bytes, const AllocationProperties* properties, std::uint64_t flags) {
    const auto record = [=](int result) {
        if (result != 0 && result != out_of_memory) return;
        const Block block{.kind = Kind::virtual_memory, .gpu = gpu_of(properties->device), .bytes = bytes};
        if (result == 0) Recording::ask({.verb = Verb::create, .block = block, .handle = *handle});
        if (result != 0) Recording::ask({.verb = Verb::note_refusal, .block = block});
    };
    return recorded(record, "cuMemCreate", handle, bytes, properties, flags);
}

int cuMemMap(Address address, std::size_t bytes, std::size_t offset, Address handle, std::uint64_t flags) {
    const Request request{.verb = Verb::map, .block = {.address = address, .bytes = bytes}, .handle = handle};
    return told_if_done(request, "cuMemMap", address, bytes, offset, handle, flags);
}

int cuMemUnmap(Address address, std::size_t bytes) {
    const Request request{.verb = Verb::unmap, .block = {.address = address, .bytes = bytes}};
    return told_if_done(request, "cuMemUnmap", address, bytes);
}

int cuMemRelease(Address handle) {
    return told_if_done({.verb = Verb::release, .handle = handle}, "cuMemRelease", handle);
}

int cuCtxDestroy_v2(Address context) {
    return told_if_done({.verb = Verb::destroy_context, .block = {.context = context}}, "cuCtxDestroy_v2", context);
}

int cudaDeviceReset() {
    Address context = 0;
    call_real("cuCtxGetCurrent", &context);
    if (context == 0) return call_real("cudaDeviceReset");
    return told_if_done({.verb = Verb::destroy_context, .block = {.context = context}}, "cudaDeviceReset");
}
}
