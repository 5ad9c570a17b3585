#pragma once

#include "io/folder_source.hpp"

namespace loadproof {

// As `locate`, but a shard in a subfolder stands for the model whose index, in a folder above, names it.
[[nodiscard]] Result<Location> locate_model(const std::string& path);

// For a shard at `path` in `root`: the nearest folder above its own whose index names it.
[[nodiscard]] Result<std::optional<std::string>> indexed_folder_above(Source& root, std::string_view path);

}  // namespace loadproof
