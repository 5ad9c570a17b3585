#pragma once

#include "laws/terms.hpp"

namespace loadproof::laws {

// For a quantity that needs a cache. They are named like "gguf.fits.no_false_admission".
[[nodiscard]] std::vector<Law> serving_laws(const Terms& terms);

// Both proven builds of llama.cpp are in use, so where their caches differ the larger passes too.
[[nodiscard]] Allowed allowed_cache_for(const Case& example);

}  // namespace loadproof::laws
