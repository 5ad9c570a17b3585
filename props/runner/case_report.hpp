#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "case/model_facts.hpp"
#include "oracle/extents.hpp"
#include "runner/property.hpp"

namespace loadproof::runner {

// What became of one case. It is plain bytes, so that it can come through a pipe.
struct CaseReport {
    enum class Status : std::uint8_t { held, failed, harness_error, skipped };

    Status status{};
    Fault fault{};
    std::uint32_t discards = 0;
    std::uint64_t fingerprint = 0;  // Of a case that failed, where known failures are kept.
    std::optional<std::uint64_t> expected;
    std::optional<std::uint64_t> got;
    Traits traits;
    cases::CaseSize size;
    cases::Extents extents;  // Of an extreme case only, since measuring one is slow.
    std::array<char, 900> detail{};

    [[nodiscard]] static CaseReport of_failure(const Failure& failure);
    [[nodiscard]] static CaseReport of_error(std::string_view message);

    void describe(const Case& example);

    // Throws if it was the harness that failed, since a full disk is no counterexample.
    [[nodiscard]] Outcome outcome() const;
};

// A system error is the harness's, and any other exception is the subject's crash.
[[nodiscard]] CaseReport run_case(const Property& property, const Case& example);

}  // namespace loadproof::runner
