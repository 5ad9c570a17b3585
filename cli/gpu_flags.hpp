#pragma once

#include "cli/console.hpp"
#include "core/flags.hpp"
#include "machine/cards.hpp"

namespace loadproof::cli {

// The flags that describe one GPU or several.
class GpuFlags {
public:
    void declare(Flags& flags);

    // Empty where the flags state none.
    [[nodiscard]] std::expected<std::vector<Card>, Stop> cards() const;
    [[nodiscard]] std::optional<Bytes> reserve() const { return reserve_; }

private:
    std::optional<std::string> names_;
    std::optional<std::string> sizes_;
    std::optional<ComputeCapability> capability_;
    std::optional<Bytes> reserve_;
};

}  // namespace loadproof::cli
