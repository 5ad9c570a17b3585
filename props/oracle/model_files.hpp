// Which of a manifest's files are the model. The oracle goes by the plainest rules alone, and says where they end.
#pragma once

#include <expected>
#include <map>

#include "oracle/read_header.hpp"

namespace loadproof::cases {

// Paths are from the image's root, and may lead through links.
struct ModelFiles {
    Format format{};
    std::string folder;
    std::string index;  // Empty where none names the files.
    std::vector<std::string> paths;
    std::map<std::string, std::vector<std::string>> indexed_tensors;  // By path.
    std::optional<Flaw> flaw;                                         // Of the index, or of a folder with no weights.
    Traits traits;
};

// The error says why the oracle cannot tell.
[[nodiscard]] std::expected<ModelFiles, std::string> model_files_in(const Image& image);

// Null where that is a regular file, which can be read.
[[nodiscard]] std::optional<Flaw> flaw_of_absence(const Image& image, const std::string& path, Scope scope);

// The files that an index names, as it spells them. Empty where it is no index.
[[nodiscard]] std::vector<std::string> files_named_in(std::string_view index);

}  // namespace loadproof::cases
