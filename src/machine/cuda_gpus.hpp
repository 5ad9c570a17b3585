// A machine's GPUs as an engine finds them once CUDA has started. Each must have a card.
#pragma once

#include <span>

#include "machine/machine.hpp"

namespace loadproof {

// Each reserve holds what CUDA takes, what is in use, and whatever lies beyond the limit.
[[nodiscard]] std::vector<ReservedCard> reserved_cards(const Machine& machine, const Reserves& reserves);

// The machine with these GPUs, and their reserves taken off.
[[nodiscard]] Machine after_reserves(Machine machine, std::span<const ReservedCard> gpus);

// Why a command would not find that many GPUs. Empty if it would.
[[nodiscard]] std::string why_gpus_are_hidden(const Machine& machine, std::size_t used);

}  // namespace loadproof
