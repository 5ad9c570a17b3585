#pragma once

#include <span>

#include "machine/cards.hpp"

namespace loadproof {

struct KnownCard {
    std::string_view key;
    std::string_view name;  // As nvidia-smi writes it.
    int gigabytes;          // As it is sold.
    Bytes memory;
    ComputeCapability capability;
    int multiprocessors;
    std::string_view other_keys;  // With spaces between.
};

// Where a name fits several, the first is meant.
[[nodiscard]] std::span<const KnownCard> known_cards();

}  // namespace loadproof
