#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <utility>

#include "render/image.hpp"

namespace loadproof::runner {

// Git and zip fill in a sparse file's holes. So this writes rebuild.sh, which makes the images again with nothing but a
// shell, each under its prefix in `subfolder`; and a .gitignore for that. Experts come back as zeros.
void write_rebuild_script(const std::filesystem::path& folder, std::string_view subfolder,
                          std::span<const std::pair<std::string, cases::Image>> images);

}  // namespace loadproof::runner
