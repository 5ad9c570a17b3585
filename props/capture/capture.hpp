// From a real model to a manifest: names, sizes, headers and describing files, and no weights.
#pragma once

#include <functional>

#include "case/manifest.hpp"
#include "io/source.hpp"

namespace loadproof::capture {

// It is told of each file as that is read.
using Progress = std::function<void(const std::string& path)>;

// For the model that `file` stands for in the source, or with no file for the whole folder.
[[nodiscard]] Result<cases::Manifest> manifest_of(Source& source, const std::string& file,
                                                  const Progress& progress = {});

}  // namespace loadproof::capture
