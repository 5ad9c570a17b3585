// The GPUs that can be asked for by name.
#pragma once

#include <expected>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

namespace loadproof {

struct ComputeCapability {
    int major = 8;
    int minor = 6;

    bool operator==(const ComputeCapability&) const = default;
};

struct Card {
    std::string name;
    Bytes memory;  // As CUDA reports it on Linux, which is a little under what nvidia-smi shows.
    ComputeCapability capability;
    int multiprocessors = 0;
};

struct ReservedCard {
    Card card;
    Bytes reserve;  // What CUDA itself takes, and whatever else is in use.

    [[nodiscard]] Bytes room() const { return card.memory.minus_or_zero(reserve); }
};

inline constexpr std::size_t most_gpus = 64;

// "h100", "2xrtx3090", "rtx5090,rtx3060". The error lists the known names.
[[nodiscard]] std::expected<std::vector<Card>, std::string> cards_named(std::string_view text);

// "24GiB,12GiB". Each card has the multiprocessors of a known one of that capability.
[[nodiscard]] std::expected<std::vector<Card>, std::string> cards_sized(std::string_view text,
                                                                        ComputeCapability capability);

// "8.6".
[[nodiscard]] std::expected<ComputeCapability, std::string> parse_capability(std::string_view text);

// What is set aside on a card for CUDA's own context, kernels and workspaces.
[[nodiscard]] Bytes cuda_reserve(const Card& card);

}  // namespace loadproof
