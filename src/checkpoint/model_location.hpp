#pragma once

#include "io/source.hpp"
#include "os/folder_source.hpp"

namespace loadproof {

// Where a model is in a larger source: its folder, and the file that stands for it there, if one does.
struct ModelPlace {
    std::string folder;
    std::string file;
};

// A shard in a subfolder stands for the model whose index, in a folder above, names it. A link stands for what it leads
// to, with that file's neighbours.
[[nodiscard]] Result<ModelPlace> place_of_model(Source& root, const std::string& path);

// The same for a path on this machine.
[[nodiscard]] Result<Location> locate_model(const std::string& path);

// For a shard at `path` in `root`: the nearest folder above its own whose index names it.
[[nodiscard]] Result<std::optional<std::string>> indexed_folder_above(Source& root, std::string_view path);

// The folder that the model is in: for a Hub cache's `models--owner--name`, the snapshot that refs/main names, and
// otherwise the source's own, which is "".
[[nodiscard]] Result<std::string> model_folder_in(Source& source);

}  // namespace loadproof
