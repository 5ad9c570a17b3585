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
    bool needs_a_cache = false;   // It is asked of a whole model, as an engine serves it.
    bool needs_gpus = false;      // It is about that engine's allocations, so the model is in the format that it loads.
    bool is_of_a_machine = false;  // There is no model: the subject reads the machine that it runs on.
    std::string_view meaning;
};

inline constexpr auto all_quantities = std::to_array<Quantity>({
    {.name = "weight_bytes", .needs_headers = false, .meaning = "the size of the weight files"},
    {.name = "tensor_bytes", .meaning = "the size of the tensors"},
    {.name = "bank_bytes", .needs_banks = true, .meaning = "the memory that the experts take"},
    {.name = "residency", .needs_banks = true, .is_a_placement = true, .meaning = "the memory that is pinned"},
    {.name = "cache_bytes", .needs_a_cache = true, .meaning = "the size of the cache"},
    {.name = "device_bytes",
     .needs_a_cache = true,
     .needs_gpus = true,
     .meaning = "the GPU memory that a launch needs"},
    {.name = "fits", .needs_a_cache = true, .needs_gpus = true},
    {.name = "host_free_bytes", .is_of_a_machine = true, .meaning = "the host's free memory"},
    {.name = "host_total_bytes", .is_of_a_machine = true, .meaning = "the host's total memory"},
    {.name = "device_free_bytes", .is_of_a_machine = true, .meaning = "the GPU's free memory"},
    {.name = "device_total_bytes", .is_of_a_machine = true, .meaning = "the GPU's total memory"},
});

// No estimator answers this: an engine is run, and its count is 1 if it finishes and 0 if it runs out of memory.
inline constexpr Quantity rehearsal{.name = "rehearsal", .needs_a_cache = true, .needs_gpus = true};

// The name must be in the table.
[[nodiscard]] constexpr const Quantity& quantity_named(std::string_view name) {
    return *std::ranges::find(all_quantities, name, &Quantity::name);
}

}  // namespace loadproof::subjects
