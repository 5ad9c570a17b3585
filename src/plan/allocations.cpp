#include "plan/allocations.hpp"

#include <algorithm>

namespace loadproof {
namespace {

// The device maps pinned memory with an 8-byte entry for each 4 KiB.
constexpr std::uint64_t pinned_bytes_per_page_table_byte = 512;

}  // namespace

Result<Bytes> resident_bytes(const Estimate& estimate, const Placement& placement) {
    if (!estimate.banks) return estimate.weight_bytes.value_or(0_B);
    const Banks& banks = *estimate.banks;
    if (placement.has_host_banks) return estimate.weight_bytes.value_or(0_B).minus_or_zero(banks.stored_bytes);
    return exact(estimate.weight_bytes.value_or(banks.total_bytes) + banks.widened_by, "", "the weights");
}

bool is_pinned(const Placement& placement, const BankLayer& layer) {
    return std::ranges::binary_search(placement.pinned_layers, layer.block);
}

Result<std::vector<Allocation>> list_allocations(const Estimate& estimate, const Placement& placement,
                                                 const Machine& machine) {
    std::vector<Allocation> allocations;
    const auto add = [&](std::string name, Memory memory, Tally tally) -> Result<void> {
        const Bytes unit = memory == Memory::device ? machine.device_granule : machine.host_page;
        const Bytes charged = TRY(exact(round_up(tally, unit), "", name));
        if (charged > 0_B) allocations.push_back({std::move(name), memory, tally.bytes().value(), charged});
        return {};
    };

    const Memory compute_memory = placement.has_device ? Memory::device : Memory::pageable;
    TRY(add(estimate.weight_bytes ? "weights" : "experts", compute_memory, TRY(resident_bytes(estimate, placement))));
    if (placement.cache) {
        TRY(add("kv_cache", compute_memory, placement.cache->kv_bytes));
        TRY(add("recurrent_state", compute_memory, placement.cache->state_bytes));
    }
    if (!placement.has_host_banks) return allocations;

    const Banks& banks = *estimate.banks;
    for (const auto& [name, stride] : banks.components) {
        TRY(add(fmt::format("slots.{}", name), compute_memory, stride * placement.slots));
    }
    for (const auto& [name, stride] : banks.components) {
        TRY(add(fmt::format("staging.{}", name), Memory::pinned, stride * placement.staging_slots));
    }
    for (const BankLayer& layer : banks.layers) {
        const Memory memory = is_pinned(placement, layer) ? Memory::pinned : Memory::pageable;
        for (std::size_t i = 0; i < layer.banks.size(); ++i) {
            TRY(add(fmt::format("blk.{}.{}", layer.block, banks.components[i].name), memory, layer.banks[i].bytes));
        }
    }
    if (placement.has_device) {
        const Bytes pinned = TRY(exact(charged_in(Memory::pinned, allocations), "", "the pinned memory"));
        TRY(add("page_tables", Memory::device, pinned.divided_up(pinned_bytes_per_page_table_byte)));
    }
    return allocations;
}

Tally charged_in(Memory memory, std::span<const Allocation> allocations) {
    Tally total;
    for (const Allocation& allocation : allocations) {
        if (allocation.memory == memory) total += allocation.charged_bytes;
    }
    return total;
}

}  // namespace loadproof
