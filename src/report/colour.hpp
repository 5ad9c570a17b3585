#pragma once

#include <string>
#include <string_view>

namespace loadproof {

// Colours the verdict or warning that starts a line. Reports are written plain, so no colour can reach a file.
[[nodiscard]] std::string coloured(std::string_view report);

}  // namespace loadproof
