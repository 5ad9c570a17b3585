#pragma once

#include <cstdlib>
#include <fstream>
#include <sstream>

#include <gtest/gtest.h>
#include <fmt/ranges.h>

#include "core/text.hpp"

namespace loadproof {

// Compares with wording/NAME.txt, or with LOADPROOF_REWRITE=1 writes it.
inline void expect_as_kept(std::string_view name, std::string_view said) {
    const std::string path = fmt::format("{}/tests/unit/wording/{}.txt", LOADPROOF_SOURCE_DIR, name);
    const std::string lines = fmt::format("{}\n", fmt::join(split(said, '\n'), "\n"));
    if (std::getenv("LOADPROOF_REWRITE") != nullptr) std::ofstream(path) << lines;

    std::ostringstream kept;
    kept << std::ifstream(path).rdbuf();
    EXPECT_EQ(lines, kept.str());
}

}  // namespace loadproof
