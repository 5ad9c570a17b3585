// Tokens and this machine's folders, which are looked for in every byte that a case keeps.
#pragma once

#include "case/manifest.hpp"

namespace loadproof::capture {

struct OwnSecrets {
    std::vector<std::string> tokens;
    std::vector<std::string> folders;  // Of this machine, by their absolute paths.
};

// Writes x over each of these, and over whatever has the form of a Hub token, so that no length changes. Gives the
// paths of the files that held one.
[[nodiscard]] std::vector<std::string> blank(cases::Manifest& manifest, const OwnSecrets& secrets);

// The files whose text still seems to name someone's home folder.
[[nodiscard]] std::vector<std::string> files_with_home_folders(const cases::Manifest& manifest);

}  // namespace loadproof::capture
