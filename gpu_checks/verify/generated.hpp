#pragma once

#include <cstdint>

#include "case/case.hpp"
#include "verify/verifier.hpp"

namespace loadproof::gpu {

struct VerifySetup {
    BackendKind backend{};
    int device_number = 0;
    Machine stated;
    BankLaunch launch;
    subjects::Parts parts;
    ShowProgress show;
};

struct VerifiedCase {
    cases::Case example;
    std::string_view edge;  // "device", "host" or "none".
    Estimate estimate;
    Verification verification;
};

// Verifies a case from memory, on its launch's machine as far as the setup and this machine allow.
[[nodiscard]] Result<VerifiedCase> verify_case(const cases::Case& example, const VerifySetup& setup);

// Generates a model and a launch for what is free just now, and verifies them. Some fill a pool to its very edge.
[[nodiscard]] Result<VerifiedCase> verify_generated(std::uint64_t seed, std::uint64_t index, const VerifySetup& setup);

}  // namespace loadproof::gpu
