#pragma once

#include <filesystem>
#include <string>

#include "render/image.hpp"

namespace loadproof::cases {

// False where a file system could not show what the image means: a file of many terabytes, or an unreadable one when
// root reads it.
[[nodiscard]] bool can_be_written(const Image& image);

// Writes sparse files into an empty folder. It follows no link and replaces nothing. Throws std::system_error.
void write_image(const Image& image, const std::filesystem::path& parent);

// What the link at `path` says, so that it leads to `node.target` wherever the folder is.
[[nodiscard]] std::string relative_target(const std::string& path, const Node& node);

}  // namespace loadproof::cases
