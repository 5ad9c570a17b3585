#include "engines/banks/footprint.hpp"

namespace loadproof {
namespace {

// The device maps pinned memory with an 8-byte entry for each 4 KiB. They may fit a granule that it has already.
Result<void> add_page_tables(Footprint& footprint, const Machine& machine) {
    constexpr std::uint64_t pinned_bytes_per_table_byte = 512;
    Tally pinned;
    for (const Allocation& allocation : footprint) {
        if (allocation.place == pinned_memory) pinned += charge_for(allocation, machine);
    }
    const Bytes bytes = TRY(exact(pinned, "", "the pinned memory")).divided_up(pinned_bytes_per_table_byte);
    if (bytes > 0_B) footprint.push_back({"page_tables", bank_device, Purpose::page_tables, bytes, Certainty::at_most});
    return {};
}

}  // namespace

Result<Bytes> resident_bytes(const SizedModel& model, const Placement& placement) {
    if (!model.banks) return model.weight_bytes.value_or(0_B);
    const Banks& banks = *model.banks;
    if (placement.has_host_banks) return model.weight_bytes.value_or(0_B).minus_or_zero(banks.stored_bytes);
    return exact(model.weight_bytes.value_or(banks.total_bytes) + banks.widened_by, "", "the weights");
}

Result<Footprint> footprint_of(const SizedModel& model, const Placement& placement, const Machine& machine) {
    Footprint footprint;
    const auto add = [&footprint](std::string name, Place place, Purpose purpose, Tally tally) -> Result<void> {
        const Bytes bytes = TRY(exact(tally, "", name));
        if (bytes > 0_B)
            footprint.push_back({.name = std::move(name), .place = place, .purpose = purpose, .bytes = bytes});
        return {};
    };

    const Place compute = placement.has_device ? bank_device : pageable_memory;
    TRY(add(model.weight_bytes ? "weights" : "experts", compute, Purpose::weights,
            TRY(resident_bytes(model, placement))));
    if (placement.cache) {
        TRY(add("kv_cache", compute, Purpose::cache, placement.cache->kv_bytes));
        TRY(add("recurrent_state", compute, Purpose::cache, placement.cache->state_bytes));
    }
    if (!placement.has_host_banks) return footprint;

    const Banks& banks = *model.banks;
    for (const auto& [name, stride] : banks.components)
        TRY(add(fmt::format("slots.{}", name), compute, Purpose::expert_slots, stride * placement.slots));
    for (const auto& [name, stride] : banks.components)
        TRY(add(fmt::format("staging.{}", name), pinned_memory, Purpose::staging, stride * placement.staging_slots));
    for (const BankLayer& layer : banks.layers) {
        const Place place = placement.pins(layer) ? pinned_memory : pageable_memory;
        for (std::size_t i = 0; i < layer.banks.size(); ++i)
            TRY(add(fmt::format("blk.{}.{}", layer.block, banks.components[i].name), place, Purpose::weights,
                    layer.banks[i].bytes));
    }
    if (placement.has_device) TRY(add_page_tables(footprint, machine));
    return footprint;
}

}  // namespace loadproof
