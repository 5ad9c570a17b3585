#pragma once

#include <string>

#include "io/folder_source.hpp"

namespace loadproof {

// As `locate`, but a shard in a subfolder stands for the model whose index, in a folder above, names it.
[[nodiscard]] Result<Location> locate_model(const std::string& path);

}  // namespace loadproof
