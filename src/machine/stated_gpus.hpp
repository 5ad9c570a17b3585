#pragma once

#include "core/flags.hpp"
#include "machine/cards.hpp"

namespace loadproof {

// One GPU or several, as flags describe them.
struct StatedGpus {
    std::optional<std::string> names;
    std::optional<std::string> sizes;
    std::optional<ComputeCapability> capability;
    std::optional<Bytes> reserve;
    bool is_unified = false;

    void declare(Flags& flags);

    // Empty where none is stated.
    [[nodiscard]] std::expected<std::vector<ReservedCard>, std::string> gpus() const;
};

}  // namespace loadproof
