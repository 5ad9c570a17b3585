#include "machine/stated_gpus.hpp"

namespace loadproof {

void StatedGpus::declare(Flags& flags) {
    flags.add({"--gpu", "[Nx]NAME,...", "Cards by name, such as h100 or 2xrtx3090 (default: this machine's)",
               [this](const std::string& typed) -> Flags::Taken {
                   TRY(cards_named(names.emplace(typed)));
                   return {};
               }});
    flags.add(
        {"--device-memory", "SIZE,...", "The memory of each GPU", [this](const std::string& typed) -> Flags::Taken {
             TRY(cards_sized(sizes.emplace(typed), {}));
             return {};
         }});
    flags.add({"--compute-capability", "X.Y", "The cards' (default: as named, or 8.6)",
               [this](const std::string& typed) -> Flags::Taken {
                   capability = TRY(parse_capability(typed));
                   return {};
               }});
    flags.size_with_a_unit("--reserve", reserve,
                           "What CUDA itself takes on each GPU (default: 512 MiB or more, by the card)");
    flags.toggle("--unified", is_unified, "The GPU and the host share one pool (default: as the card does)");
}

std::expected<std::vector<ReservedCard>, std::string> StatedGpus::gpus() const {
    if (!names && !sizes && capability)
        return std::unexpected("--compute-capability goes with --gpu or --device-memory");
    const std::vector<Card> sized =
        sizes ? TRY(cards_sized(*sizes, capability.value_or(ComputeCapability()))) : std::vector<Card>();
    std::vector<Card> cards = names ? TRY(cards_named(*names)) : sized;

    // Beside names, sizes say how much of those cards is there to use.
    if (sizes && sized.size() != cards.size())
        return std::unexpected("with --gpu, --device-memory needs one size for each of its cards");
    std::vector<ReservedCard> all;
    for (Card& card : cards) {
        if (sizes) card.memory = sized[all.size()].memory;
        card.capability = capability.value_or(card.capability);
        card.is_integrated = card.is_integrated || is_unified;
        all.push_back({card, reserve.value_or(cuda_reserve(card))});
    }
    if (all.size() > 1 && std::ranges::any_of(cards, &Card::is_integrated))
        return std::unexpected("an integrated GPU shares its host's memory, so a machine has only one");
    return all;
}

}  // namespace loadproof
