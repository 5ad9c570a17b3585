// The fuzzers' part of a state. fuzz/nightly keeps it in fuzzing.json, and the summary and the page take it in.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/result.hpp"

namespace loadproof::nights {

struct Fuzzing {
    struct Target {
        std::string name;
        std::string kind;
        std::uint64_t executions = 0;
        double seconds = 0;
        std::uint64_t edges = 0;
        std::uint64_t corpus_files = 0;
        std::vector<std::pair<double, std::uint64_t>> coverage;  // Seconds of fuzzing, and the edges by then.
    };

    struct Finding {
        std::string target;
        std::string cause;
        std::string path;
        std::string replay;
        std::uint64_t occurrences = 0;
        bool is_new = false;
    };

    std::string shard;
    std::string started;
    double seconds = 0;
    std::uint64_t replayed_inputs = 0;
    std::vector<Target> targets;
    std::vector<Finding> findings;
    std::vector<std::string> fixed;     // The folders of earlier findings that no longer fail.
    std::vector<std::string> problems;  // Why the run did not do all that it should.
    bool is_over = false;
};

// Nothing where only laws have run.
[[nodiscard]] Result<std::optional<Fuzzing>> read_fuzzing(const std::filesystem::path& state_folder);

}  // namespace loadproof::nights
