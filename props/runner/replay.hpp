#pragma once

#include <span>
#include <string>
#include <vector>

#include "case_file/case_file.hpp"
#include "runner/worker.hpp"

namespace loadproof::runner {

struct Replayed {
    struct Broken {
        std::string property;
        Failure failure;
    };

    std::string path;
    std::string kind = "case";
    std::vector<std::string> properties;  // All that were tried.
    std::vector<Broken> broken;
    std::vector<std::string> not_asked;  // The stored answers that the subject was not held to.
};

inline constexpr std::string_view stored_answer_name = "stored_answer";

// Holds the subject to the answer that the file stores. That may be what a real engine did with its deployment.
[[nodiscard]] Property stored_answer_property(const Parts& parts, const cases::CaseFile& file);

// Tries each property whose recipe admits the case, in memory and on disk.
[[nodiscard]] Replayed replay_case(std::span<const Property> properties, const Case& example,
                                   const Isolation& isolation);

}  // namespace loadproof::runner
