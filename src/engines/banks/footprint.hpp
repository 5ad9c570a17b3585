#pragma once

#include "engines/banks/placement.hpp"

namespace loadproof {

// The model's one block: the weights less what went to host banks. A table has only experts to put there.
[[nodiscard]] Result<Bytes> resident_bytes(const SizedModel& model, const Placement& placement);

[[nodiscard]] Result<Footprint> footprint_of(const SizedModel& model, const Placement& placement,
                                             const Machine& machine);

}  // namespace loadproof
