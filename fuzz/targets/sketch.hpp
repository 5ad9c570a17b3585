// Release 0.1 stored the inputs of two targets as sketches. They are migrated to manifests as they are read.
//
//   @ NAME                   starts a file
//   k KEY 1 2 | k KEY text   a GGUF key
//   t NAME TYPE DIMENSION…   a tensor
//   z COUNT                  zeros at the file's end
//   ? FLAG VALUE             a flag
//   * COUNT LINE             that line so many times, with its number in place of each #; only for `disk`
//
// Any other line is the file's text.
#pragma once

#include "fuzz/targets/flagged_manifest.hpp"

namespace loadproof::fuzz {

[[nodiscard]] FlaggedManifest migrated_sketch(std::string_view text);

// Writes out the repeated lines, up to a few mebibytes.
[[nodiscard]] std::string with_repeats(std::string_view text);

[[nodiscard]] std::vector<std::string> sketch_seeds();

}  // namespace loadproof::fuzz
