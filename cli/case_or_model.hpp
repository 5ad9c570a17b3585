// What `capture`, `shrink` and `check --from` start from.
#pragma once

#include "case_file/case_file.hpp"
#include "cli/console.hpp"

namespace loadproof::cli {

struct Captured {
    cases::Manifest manifest;
    std::vector<std::string> blanked;  // The files that held a token, or a path of this machine.
    std::string difference;            // Empty where our own estimate of the twin is that of the model.
};

[[nodiscard]] Result<Captured> capture_model(const std::string& model,
                                             std::optional<std::chrono::milliseconds> http_timeout, Console& console);

// A stored case, or else a MODEL, which is captured.
[[nodiscard]] Result<cases::CaseFile> case_or_model(const std::string& path, Console& console);

// The same as a manifest, whatever kind of case it is.
[[nodiscard]] Result<cases::Manifest> manifest_at(const std::string& path, Console& console);

}  // namespace loadproof::cli
