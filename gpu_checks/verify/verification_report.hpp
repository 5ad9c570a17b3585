#pragma once

#include <string>

#include "estimate/estimate.hpp"
#include "report/colour.hpp"
#include "report/json_writer.hpp"
#include "verify/verification.hpp"

namespace loadproof::gpu {

// The plan, with planned beside measured for each pool, and the conclusion.
[[nodiscard]] std::string verification_text(const Estimate& estimate, const Verification& verification,
                                            Palette palette);
[[nodiscard]] std::string conclusion_line(const Verification& verification, Palette palette);

// All but the plan's own fields.
void write_verification(JsonWriter& json, const Verification& verification);

}  // namespace loadproof::gpu
