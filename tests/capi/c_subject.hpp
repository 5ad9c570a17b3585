#pragma once

#include <loadproof.h>

#include <memory>

#include "subjects/parts.hpp"

namespace loadproof::subjects {

using HeldEstimate = std::shared_ptr<const loadproof_estimate>;

// The shared library as the laws' subject, for cases on disk. Every figure and refusal is the library's. Only what the
// C API does not tell, such as where each expert lies in its file, is filled in by the reference.
[[nodiscard]] Parts through_the_c_api();

}  // namespace loadproof::subjects
