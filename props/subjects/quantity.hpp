#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace loadproof::subjects {

// What a subject can be asked for. The name is a flag's value, a word of the adapter protocol, and that of a count in a
// case's answer.
struct Quantity {
    std::string_view name;
    bool needs_headers = true;    // Otherwise the files' sizes are enough.
    bool needs_banks = false;     // It follows from the experts alone, so a table has it too.
    bool is_a_placement = false;  // Its reply is not a count, so only an adapter can give it.
    bool needs_a_cache = false;   // Only a judge is asked, since a generated model has no more than its cache's keys.
};

inline constexpr auto all_quantities = std::to_array<Quantity>({
    {.name = "weight_bytes", .needs_headers = false},
    {.name = "tensor_bytes"},
    {.name = "bank_bytes", .needs_banks = true},
    {.name = "residency", .needs_banks = true, .is_a_placement = true},
    {.name = "cache_bytes", .needs_a_cache = true},
});

// The name must be in the table.
[[nodiscard]] constexpr const Quantity& quantity_named(std::string_view name) {
    return *std::ranges::find(all_quantities, name, &Quantity::name);
}

}  // namespace loadproof::subjects
