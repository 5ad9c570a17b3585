// A virtual GPU holds no bytes. What is copied to one is dropped unread, and what is copied from one is made up.
#include <algorithm>
#include <cstring>

#include "driver/driver.hpp"

using namespace loadproof::stand_in;

// ggml reads these as logits, and as the numbers of experts, which must be distinct and in range. Torch's engines read
// them as tokens and as counts. vLLM waits for ever unless a lone count, that of a request's new tokens, is one.
CUresult cuMemcpyDtoH(void* to, CUdeviceptr /*from*/, std::size_t bytes) {
    static const std::uint32_t distinct_words = runs_torch() ? 1 : description_of(0).distinct_words;
    if (to == nullptr && bytes > 0) return CUDA_ERROR_INVALID_VALUE;
    if (runs_torch() && bytes <= sizeof(std::uint64_t)) note_if_it_decides_a_size();
    if (const std::uint32_t one = 1; runs_torch() && bytes == sizeof one) {
        std::memcpy(to, &one, sizeof one);
        return CUDA_SUCCESS;
    }
    auto* start = static_cast<char*>(to);
    std::size_t filled = 0;
    for (std::uint32_t word = 0; word < distinct_words && filled < bytes; ++word, filled += sizeof word)
        std::memcpy(start + filled, &word, std::min(sizeof word, bytes - filled));
    for (; filled < bytes; filled *= 2) std::memcpy(start + filled, start, std::min(filled, bytes - filled));
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
    return is_captured(stream) ? CUDA_SUCCESS : cuMemcpyDtoH(to, from, bytes);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
    if (to >= first_device_address || bytes == 0) return CUDA_SUCCESS;
    if (from >= first_device_address) return cuMemcpyDtoH(reinterpret_cast<void*>(to), from, bytes);
    if (to == 0 || from == 0) return CUDA_ERROR_INVALID_VALUE;
    std::memmove(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream /*stream*/) {
    return cuMemcpy(to, from, bytes);
}
