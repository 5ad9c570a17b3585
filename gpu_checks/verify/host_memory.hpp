#pragma once

#include <span>
#include <vector>

#include "core/bytes.hpp"
#include "core/immovable.hpp"

namespace loadproof::gpu {

// Owns anonymous mappings. A guard page follows each, so that the kernel keeps, and reports, them apart.
class HostMemory final : public Immovable {
public:
    // What the kernel says of one mapping, in smaps.
    struct KernelView {
        const char* start = nullptr;
        Bytes resident;
        Bytes locked;
    };

    ~HostMemory() override { release_all(); }

    // Every page is written to.
    [[nodiscard]] Result<std::span<char>> map(Bytes bytes);
    void release_all();

    [[nodiscard]] Result<std::vector<KernelView>> kernel_views() const;

private:
    std::vector<std::span<char>> mappings_;  // Guard pages included.
};

[[nodiscard]] Result<void> lock_pages(std::span<char> block);

// Whether this process may lock that much, found without allocating it. The refusal says how to raise the limit.
[[nodiscard]] Result<void> check_right_to_lock(Bytes bytes);

// RLIMIT_MEMLOCK, raised as far as it goes.
[[nodiscard]] Bytes lock_limit();

// Should memory run out after all, this process goes and not someone's work.
void volunteer_for_the_oom_killer();

// The refusal that long work gives once Ctrl-C has been pressed.
[[nodiscard]] Result<void> unless_interrupted();

}  // namespace loadproof::gpu
