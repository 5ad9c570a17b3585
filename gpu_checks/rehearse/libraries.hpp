#pragma once

#include <expected>
#include <filesystem>

#include "subjects/children.hpp"

namespace loadproof::rehearse {

// The libraries that are loaded into a program.
class Libraries {
public:
    // They are installed beside loadproof's own. The error says why they are not there.
    [[nodiscard]] static std::expected<Libraries, std::string> find();

    // Each has the program report to the ledger at that socket, and puts it under the guard.
    void stand_in_for_cuda(subjects::Program& program, const std::string& socket) const;
    void record_cuda(subjects::Program& program, const std::string& socket) const;

    // With this, vLLM logs the figures of its profile run.
    [[nodiscard]] std::string vllms_logging_config() const { return folder_ + "/python/vllm-logging.json"; }

private:
    void preload(subjects::Program& program, std::initializer_list<const char*> files) const;

    Descriptor opened_;
    std::string folder_;
};

}  // namespace loadproof::rehearse
