#pragma once

#include <optional>

#include "io/source.hpp"

namespace loadproof {

inline constexpr Bytes largest_lfs_pointer = 1_KiB;  // By the Git LFS specification.

// The size that a Git LFS pointer declares, or null where the file is not a pointer.
[[nodiscard]] Result<std::optional<Bytes>> read_lfs_pointer(File& file);

}  // namespace loadproof
