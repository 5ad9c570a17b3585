#pragma once

#include "checkpoint/checkpoint.hpp"

namespace loadproof {

using ReadModel = Result<Checkpoint> (*)(Source& source, const Choice& choice, Depth depth);

// A sentence-transformers model: what `read_main` finds in the folder itself, and each module that has weights.
[[nodiscard]] Result<Checkpoint> read_modules(Source& source, const std::string& variant, Depth depth,
                                              ReadModel read_main);

}  // namespace loadproof
