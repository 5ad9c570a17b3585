#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "case/case.hpp"

namespace loadproof::outside {

// The last is the placement of layers, which only a lasting process can be asked for.
enum class Quantity : std::uint8_t { weight_bytes, tensor_bytes, bank_bytes, residency };

constexpr auto names_for(Quantity /*tag*/) {
    return std::to_array<std::string_view>({"weight_bytes", "tensor_bytes", "bank_bytes", "residency"});
}

constexpr std::string_view name_of(Quantity quantity) { return names_for(quantity).at(std::to_underlying(quantity)); }

struct Question {
    cases::Format format{};
    Quantity quantity{};
    cases::Layout layout{};
    std::string path;
    std::uint64_t pin_budget = 0;  // For residency.
};

struct Residency {
    std::vector<std::uint64_t> pinned_layers;
    std::vector<std::uint64_t> pageable_layers;
};

// It has the count or the residency, or it is a refusal.
struct Reply {
    std::optional<std::uint64_t> count;
    std::optional<std::map<std::string, std::uint64_t>> tensors;  // Each one's bytes, if it tells them.
    std::optional<Residency> residency;
    std::string refusal;  // In its own words.

    [[nodiscard]] bool is_refusal() const { return !count && !residency; }
};

}  // namespace loadproof::outside
