#pragma once

#include <string_view>

#include "case/manifest.hpp"

namespace loadproof::capture {

// Gives a place inside the manifest to whatever links lead to outside the model's folder, and names no folder of the
// machine. A snapshot of a Hub cache keeps its layout. Any other such model goes in model/, and the rest in linked/.
[[nodiscard]] cases::Manifest relocated(std::vector<cases::ListedFile> files, std::string_view real_folder,
                                        const std::string& named_file);

}  // namespace loadproof::capture
