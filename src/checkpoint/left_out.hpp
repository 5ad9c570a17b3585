#pragma once

#include <optional>

#include "io/source.hpp"

namespace loadproof {

// Names the weight files in the folder and its subfolders, one level down, that are no part of the model. It is only a
// courtesy, so a folder that cannot be listed is passed over.
[[nodiscard]] std::optional<Warning> warn_of_files_left_out(Source& source, std::span<const std::string_view> counted);

}  // namespace loadproof
