#pragma once

#include "case/traits.hpp"

namespace loadproof::cases {

[[nodiscard]] Traits traits_of(const Case& example);

}  // namespace loadproof::cases
