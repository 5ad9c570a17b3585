#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

namespace loadproof {

enum class Layout : std::uint8_t { uniform, compact };
inline constexpr auto layout_names = std::to_array<std::string_view>({"uniform", "compact"});

// A part of every expert's payload.
struct Piece {
    struct Stored {
        std::size_t file;  // In the estimate's files.
        std::uint64_t offset;
    };

    Bytes expert_bytes;
    // One place for each expert, or one where they follow each other. None where no file holds these very bytes.
    std::vector<Stored> stored;
};

// One layer's `[experts, stride]` bytes for one component. An expert's slot starts with its pieces, in order.
struct Bank {
    std::vector<Piece> pieces;
    Bytes payload;  // Of one expert.
    Bytes stride;
    Bytes bytes;
};

struct BankLayer {
    std::uint64_t block = 0;  // Its number in the checkpoint.
    std::vector<Bank> banks;  // One for each component.
    Bytes bytes;
};

struct Component {
    std::string_view name;
    Bytes widest_stride;
};

// How an offloading engine holds the routed experts.
struct Banks {
    std::string_view format;
    Layout layout{};
    std::uint64_t experts = 0;
    std::vector<Component> components;
    std::vector<BankLayer> layers;
    Bytes payload_bytes;
    Bytes total_bytes;
    Bytes stored_bytes;  // What the tensors that went to banks take in the checkpoint.
    Bytes widened_by;    // What a stated format adds to the weights, where the experts stay among them.
};

// One GGUF layer's experts: what both a file and a table come down to.
struct GgufLayerExperts {
    std::uint64_t block = 0;
    std::vector<Piece> gate_up;
    Piece down;
};

// The geometry that the estimator, the planner and the loader share. `layers` is not empty.
[[nodiscard]] Result<Banks> lay_out_gguf_banks(std::span<const GgufLayerExperts> layers, std::uint64_t experts,
                                               Layout layout, std::string_view path);

// Fills in the sums, from the strides and payloads.
[[nodiscard]] Result<void> add_up(Banks& banks, std::string_view path);

[[nodiscard]] std::string_view name_of(Layout layout);

}  // namespace loadproof
