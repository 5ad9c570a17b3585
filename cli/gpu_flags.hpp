#pragma once

#include "cli/console.hpp"
#include "core/flags.hpp"
#include "ledger/ledger.hpp"

namespace loadproof::cli {

// The flags that describe one GPU or several.
class GpuFlags {
public:
    void declare(Flags& flags);

    // This machine's, where the flags state none.
    [[nodiscard]] std::expected<std::vector<ledger::Gpu>, Stop> stated_or_real() const;

private:
    [[nodiscard]] std::expected<std::vector<Card>, Stop> cards() const;

    std::optional<std::string> names_;
    std::optional<std::string> sizes_;
    std::optional<ComputeCapability> capability_;
    std::optional<Bytes> reserve_;
};

}  // namespace loadproof::cli
