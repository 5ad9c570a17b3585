#pragma once

#include <string_view>

#include "case/case.hpp"
#include "case/outline.hpp"
#include "case/types.hpp"

namespace loadproof::cases {

struct TrueCache {
    std::string_view refusal;
    Wide kv_bytes = 0;
    Wide state_bytes = 0;
};

// That of the build which takes the most. All zero for a case that asks for none.
[[nodiscard]] TrueCache true_cache(const Case& example);

}  // namespace loadproof::cases
