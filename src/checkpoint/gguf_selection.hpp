#pragma once

#include <span>
#include <string>

#include "checkpoint/selection.hpp"

namespace loadproof {

// A split GGUF's names follow from any one of them.
[[nodiscard]] Result<Selection> select_gguf_parts(Source& source, const std::string& part);

// The one model among a folder's GGUFs, leaving out projectors, adapters and importance matrices.
[[nodiscard]] Result<Selection> select_only_gguf(Source& source, std::span<const std::string> gguf_names);

}  // namespace loadproof
