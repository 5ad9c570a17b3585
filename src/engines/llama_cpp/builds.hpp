#pragma once

#include <array>
#include <cstdint>

namespace loadproof {

// The builds of llama.cpp whose caches there are rules for. Each value is the build's own number.
enum class Build : std::uint16_t { older = 9222, newer = 11739 };

inline constexpr std::array all_builds{Build::older, Build::newer};

}  // namespace loadproof
