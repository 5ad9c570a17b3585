// Holds a plan to what the real engine did.
#pragma once

#include "laws/engine_laws.hpp"

namespace loadproof::laws {

[[nodiscard]] Outcome agrees_with(const cases::Observation& observed, const cases::Deployment& deployment,
                                  const Result<Deployed>& deployed);

// What the plan allocates in each of its pools.
[[nodiscard]] std::vector<std::uint64_t> planned_bytes_of(const Plan& plan);

}  // namespace loadproof::laws
