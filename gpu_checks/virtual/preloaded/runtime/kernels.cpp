// A program registers its kernels as it starts. Libraries such as CUB then ask which GPU each was compiled for, and
// fail on an answer that is not among their own.
#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <mutex>
#include <set>
#include <span>
#include <unordered_map>

#include "runtime/runtime.hpp"

using namespace loadproof;
using namespace loadproof::stand_in;

namespace {

// What nvcc hands over, the start of the fat binary that it points to, and the start of each entry in that.
struct Wrapper {
    std::uint32_t magic;
    std::uint32_t version;
    const char* binary;
};

struct BinaryHeader {
    std::uint32_t magic;
    std::uint16_t version;
    std::uint16_t header_bytes;
    std::uint64_t bytes;
};

struct EntryHeader {
    std::uint32_t kind;
    std::uint32_t header_bytes;
    std::uint64_t bytes;
    std::array<std::uint32_t, 3> unused;
    std::uint32_t capability;  // 86 for 8.6.
};

using Capabilities = std::set<int>;

struct Kernels {
    std::mutex mutex;
    std::deque<Capabilities> modules;
    std::unordered_map<const void*, const Capabilities*> by_address;
};

// It is never destroyed, since a program may still ask while it exits.
Kernels& kernels() {
    static auto* const all = new Kernels;  // NOLINT(cppcoreguidelines-owning-memory)
    return *all;
}

template <class Header>
Header read_at(const void* address) {
    Header header{};
    std::memcpy(&header, address, sizeof header);
    return header;
}

Capabilities capabilities_in(const void* wrapped) {
    const Wrapper wrapper = wrapped == nullptr ? Wrapper{} : read_at<Wrapper>(wrapped);
    if (wrapper.magic != 0x466243b1 || wrapper.binary == nullptr) return {};
    const auto header = read_at<BinaryHeader>(wrapper.binary);
    if (header.magic != 0xba55ed50) return {};

    Capabilities found;
    auto entries = std::span(wrapper.binary, header.header_bytes + header.bytes).subspan(header.header_bytes);
    while (entries.size() >= sizeof(EntryHeader)) {
        const auto entry = read_at<EntryHeader>(entries.data());
        if (entry.header_bytes == 0) break;
        found.insert(static_cast<int>(entry.capability));
        entries = entries.subspan(std::min<std::size_t>(entries.size(), entry.header_bytes + entry.bytes));
    }
    return found;
}

// The newest that the card can run. Where it can run none, a rehearsal goes on with the oldest.
int compiled_for(const void* kernel, int card) {
    const std::scoped_lock lock(kernels().mutex);
    const auto found = kernels().by_address.find(kernel);
    if (found == kernels().by_address.end() || found->second->empty()) return card;
    const auto newer = found->second->upper_bound(card);
    return newer == found->second->begin() ? *newer : *std::prev(newer);
}

}  // namespace

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
    int device = 0;
    int major = 0;
    int minor = 0;
    CHECKED(in_context(cuCtxGetDevice, &device));
    CHECKED(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
    CHECKED(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device));
    const int card = (10 * major) + minor;
    *attributes = {
        .maxThreadsPerBlock = 1024, .numRegs = 32, .ptxVersion = compiled_for(kernel, card), .binaryVersion = card};
    return cudaSuccess;
}

// nvcc writes the calls to these. NVIDIA declares them in crt/host_runtime.h.
extern "C" {

void** __cudaRegisterFatBinary(void* wrapped) {
    const std::scoped_lock lock(kernels().mutex);
    return std::bit_cast<void**>(&kernels().modules.emplace_back(capabilities_in(wrapped)));
}

// The arguments that follow these two say nothing of memory.
void __cudaRegisterFunction(void** module, const char* kernel) {
    const std::scoped_lock lock(kernels().mutex);
    kernels().by_address[kernel] = std::bit_cast<const Capabilities*>(module);
}

}  // extern "C"
