#include "engines/banks/footprint.hpp"

#include "plan/plan.hpp"

namespace loadproof {
namespace {

// They may fit a granule that it has already.
Result<void> add_page_tables(Footprint& footprint, const Machine& machine) {
    Tally pinned;
    for (const Allocation& each : footprint) pinned += each.place == pinned_memory ? charge_for(each, machine) : 0_B;
    const Bytes bytes = TRY(exact(pinned, "", "the pinned memory")).divided_up(pinned_bytes_per_page_table_byte);
    if (bytes > 0_B) footprint.push_back({"page_tables", bank_device, Purpose::page_tables, bytes, Certainty::at_most});
    return {};
}

}  // namespace

Bytes ngram_table_of(const Estimate& model) {
    if (!model.model) return 0_B;
    Tally table;
    for (const Shard& shard : model.model->checkpoint().shards) {
        for (const Tensor& tensor : shard.tensors) table += names_an_ngram_table(tensor.name) ? tensor.bytes : 0_B;
    }
    return table.bytes().value();  // A part of the model's files.
}

Result<Bytes> resident_bytes(const Estimate& model, const Placement& placement) {
    const auto weights =
        model.weight_bytes.transform([&](Bytes all) { return all.minus_or_zero(placement.ngram_table); });
    if (!model.banks) return weights.value_or(0_B);
    const Banks& banks = *model.banks;
    if (placement.has_host_banks) return weights.value_or(0_B).minus_or_zero(banks.stored_bytes);
    return exact(weights.value_or(banks.total_bytes) + banks.widened_by, "", "the weights");
}

Result<Footprint> footprint_of(const Estimate& model, const Placement& placement, const Machine& machine) {
    Footprint footprint;
    const auto add = [&footprint](std::string name, Place place, Purpose purpose, Tally tally) -> Result<void> {
        const Bytes bytes = TRY(exact(tally, "", name));
        if (bytes > 0_B) footprint.push_back({std::move(name), place, purpose, bytes});
        return {};
    };

    const Place compute = placement.has_device ? bank_device : pageable_memory;
    TRY(add(model.weight_bytes ? "weights" : "experts", compute, Purpose::weights,
            TRY(resident_bytes(model, placement))));
    TRY(add("ngram_table", pageable_memory, Purpose::weights, placement.ngram_table));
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
