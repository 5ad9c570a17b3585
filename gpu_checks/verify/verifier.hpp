#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "subjects/parts.hpp"
#include "verify/verification.hpp"

namespace loadproof::gpu {

// Is given a way to make the current line of progress, to call if it wants one.
using ShowProgress = std::function<void(const std::function<std::string()>&)>;

// One look at the real machine, and one plan allocated on it.
class Verifier {
public:
    // Opens the device, warms it up and takes the baseline.
    Verifier(BackendKind kind, int device_number);

    // The machine as stated, but never with more than it really has, nor with so little reserved that the host could
    // run out: a check must not bring on the OOM killer.
    [[nodiscard]] Machine machine_within(const Machine& stated, const Reserves& reserves) const;

    // Denies by arithmetic first. The refusal is the checkpoint's: it could not be planned or read.
    [[nodiscard]] Result<Verification> verify(Source& source, const Estimate& estimate, const Machine& stated,
                                              BankLaunch launch, const subjects::Parts& parts,
                                              const ShowProgress& show) &&;

private:
    // Sets the conclusion, where there is a reason not to allocate.
    [[nodiscard]] bool may_allocate(Verification& verification) const;

    [[nodiscard]] Observations observe(Source& source, const Estimate& estimate, const BankPlan& plan,
                                       const subjects::Parts& parts, const ShowProgress& show);

    BackendKind kind_;
    std::unique_ptr<Backend> backend_;
    std::optional<Unavailable> unavailable_;
    Machine real_;
    Sample baseline_;
};

}  // namespace loadproof::gpu
