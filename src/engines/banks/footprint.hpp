#pragma once

#include "engines/banks/placement.hpp"

namespace loadproof {

// Zero for a model that has none.
[[nodiscard]] Bytes ngram_table_of(const Estimate& model);

// The model's one block: the weights less what went to host banks. A table has only experts to put there.
[[nodiscard]] Result<Bytes> resident_bytes(const Estimate& model, const Placement& placement);

[[nodiscard]] Result<Footprint> footprint_of(const Estimate& model, const Placement& placement, const Machine& machine);

}  // namespace loadproof
