#pragma once

#include "cli/console.hpp"
#include "ledger/ledger.hpp"
#include "machine/stated_gpus.hpp"

namespace loadproof::cli {

// The flags that describe one GPU or several.
class GpuFlags {
public:
    void declare(Flags& flags) { stated_.declare(flags); }
    [[nodiscard]] bool are_stated() const { return stated_.names || stated_.sizes; }

    // Those that were given, for another command.
    [[nodiscard]] std::vector<std::string> words() const;

    // This machine's, where the flags state none.
    [[nodiscard]] std::expected<std::vector<ledger::Gpu>, Stop> stated_or_real() const;

    // The machine's own, with no more memory than the flags give them.
    [[nodiscard]] std::expected<std::vector<ledger::Gpu>, Stop> within(std::vector<ledger::Gpu> real) const;

private:
    StatedGpus stated_;
};

}  // namespace loadproof::cli
