#pragma once

#include <cstddef>
#include <filesystem>

#include "core/result.hpp"
#include "outside/terms.hpp"

namespace loadproof::outside {

// Writes the plainest checkpoint for each feature, type and damage that the terms ask about, with expected.json and a
// script that rebuilds them. The folder is new or empty. Gives how many there are.
[[nodiscard]] Result<std::size_t> write_suite(const Terms& terms, const std::filesystem::path& folder);

}  // namespace loadproof::outside
