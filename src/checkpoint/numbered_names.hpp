#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"

namespace loadproof {

// "model-00002-of-00019.safetensors", taken apart. It views the name.
struct NumberedName {
    std::string_view before;  // "model-"
    std::string_view after;   // "-of-00019.safetensors"
    std::uint64_t number = 0;
    std::uint64_t last = 0;
    std::size_t digits = 0;

    [[nodiscard]] std::string with_number(std::uint64_t other) const;

    // What the members of one set have in common, however wide their numbers and whatever their letter case.
    [[nodiscard]] std::string set_name() const;
};

[[nodiscard]] std::optional<NumberedName> numbered_name(std::string_view name);

// "model.fp16.safetensors", for "model.fp16-00001-of-00002.safetensors".
[[nodiscard]] std::string without_numbers(std::string_view name);

// What a file has in common with the others of its numbered set. A file that is in none has its own name.
[[nodiscard]] std::string set_name_of(std::string_view name);

// The whole set that `member` belongs to among `names`, in order. A set runs from 0 or 1 to its last number.
[[nodiscard]] Result<std::vector<std::string>> numbered_set(const NumberedName& member,
                                                            std::span<const std::string> names);

// Refuses if any numbered set among `names` lacks a member.
[[nodiscard]] Result<void> check_numbered_sets(std::span<const std::string> names);

}  // namespace loadproof
