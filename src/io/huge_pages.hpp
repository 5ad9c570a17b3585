#pragma once

#include <sys/mman.h>

#include <cstdint>

namespace loadproof {

// For memory that is about to be written from end to end. Faulting it in 4 KiB at a time costs as much as parsing it.
inline void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const std::size_t before_boundary = -reinterpret_cast<std::uintptr_t>(start) % huge_page;
    if (bytes >= before_boundary + huge_page)
        ::madvise(static_cast<char*>(start) + before_boundary, bytes - before_boundary, MADV_HUGEPAGE);
#endif
}

}  // namespace loadproof
