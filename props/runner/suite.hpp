#pragma once

#include <cstddef>
#include <filesystem>

#include "core/result.hpp"
#include "laws/terms.hpp"

namespace loadproof::runner {

// Writes the plainest checkpoint for each feature, type and damage that the terms ask about, with expected.json and a
// script that rebuilds them. The folder is new or empty. Gives how many there are.
[[nodiscard]] Result<std::size_t> write_suite(const laws::Terms& terms, const std::filesystem::path& folder);

}  // namespace loadproof::runner
