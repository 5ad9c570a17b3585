#pragma once

#include "laws/terms.hpp"
#include "oracle/true_machine.hpp"

namespace loadproof::laws {

// Named like "machine.host_free_bytes.in_range".
[[nodiscard]] Law machine_law(const Terms& terms);

// Holds the reference's reading to the ranges that a case file expects of the host.
[[nodiscard]] Outcome host_is_as_stored(const Subject& subject, const Case& example, const cases::Answer& expected);

}  // namespace loadproof::laws
