#include "plan/residency.hpp"

namespace loadproof {

Result<Placement> place_in_host_banks(const Banks& banks, const Machine& machine, const PlanOptions& options,
                                      std::optional<Bytes> pin_budget) {
    Tally everything;
    for (const Component& component : banks.components) {
        everything += round_up(component.widest_stride * options.staging_slots, machine.host_page);
    }
    std::vector<Bytes> layer_charges;
    for (const BankLayer& layer : banks.layers) {
        Tally charge;
        for (const Bank& bank : layer.banks) charge += round_up(bank.bytes, machine.host_page);
        layer_charges.push_back(TRY(exact(charge, "", "a layer's banks")));
        everything += charge;
    }

    Bytes pinned = TRY(exact(everything, "", "the banks and the staging"));
    std::size_t first = 0;
    std::size_t end = banks.layers.size();
    for (bool from_front = true; first < end && pin_budget && pinned > *pin_budget; from_front = !from_front) {
        pinned = pinned.minus_or_zero(layer_charges[from_front ? first++ : --end]);
    }

    Placement placement{.has_device = machine.has_device,
                        .has_host_banks = true,
                        .slots = options.slots.value_or(banks.experts),
                        .staging_slots = options.staging_slots};
    for (std::size_t i = 0; i < banks.layers.size(); ++i) {
        (first <= i && i < end ? placement.pinned_layers : placement.pageable_layers).push_back(banks.layers[i].block);
    }
    return placement;
}

}  // namespace loadproof
