// Text in headers and configs that no size and no engine depends on. It tells of people, their data and their machines.
#pragma once

#include "case/manifest.hpp"

namespace loadproof::capture {

// Writes x over it, so that no length changes.
void blank_free_text(cases::Manifest& manifest);

}  // namespace loadproof::capture
