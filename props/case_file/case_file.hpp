#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "case/case.hpp"
#include "oracle/truth.hpp"

namespace loadproof::cases {

// What a case.json holds. It depends on no seed and no generator, and names no command.
struct CaseFile {
    std::string about;
    std::string law;  // For a finding: the law that broke, and how.
    std::string failure;
    std::string judged_by;                // The engine and build whose answer is expected, if it is not our own.
    std::optional<Observation> observed;  // By that engine, of the deployment.
    Case example;
    Answer expected;
    std::vector<std::string> outdated;  // What the file also expects, and cannot be asked any more. It is not stored.

    bool operator==(const CaseFile&) const = default;
};

inline constexpr std::uint64_t case_file_version = 1;
inline constexpr std::uint64_t largest_case_file = std::uint64_t{64} << 20U;

[[nodiscard]] std::string case_file_text(const CaseFile& file);

// The case that it gives is valid. The error says where the text is wrong.
[[nodiscard]] std::expected<CaseFile, std::string> parse_case_file(std::string_view text);

}  // namespace loadproof::cases
