#pragma once

#include "io/source.hpp"

namespace loadproof {

// The folder that the model is in: for a Hub cache's `models--owner--name`, the snapshot that refs/main names, and
// otherwise the source's own, which is "".
[[nodiscard]] Result<std::string> model_folder_in(Source& source);

}  // namespace loadproof
