#include "cli/gpu_flags.hpp"

#include "rehearse/rehearsal.hpp"
#include "verify/real_gpus.hpp"

namespace loadproof::cli {

void GpuFlags::declare(Flags& flags) {
    flags.add({"--gpu", "[Nx]NAME,...", "Cards by name, such as h100 or 2xrtx3090 (default: this machine's)",
               [this](const std::string& typed) -> Flags::Taken {
                   TRY(cards_named(names_.emplace(typed)));
                   return {};
               }});
    flags.add(
        {"--device-memory", "SIZE,...", "The memory of each GPU", [this](const std::string& typed) -> Flags::Taken {
             TRY(cards_sized(sizes_.emplace(typed), {}));
             return {};
         }});
    flags.add({"--compute-capability", "X.Y", "The cards' (default: as named, or 8.6)",
               [this](const std::string& typed) -> Flags::Taken {
                   capability_ = TRY(parse_capability(typed));
                   return {};
               }});
    flags.size("--reserve", reserve_, "What CUDA itself takes on each GPU (default: 512 MiB, or 1/64 if that is more)");
}

std::expected<std::vector<ledger::Gpu>, Stop> GpuFlags::stated_or_real() const {
    const std::vector<Card> stated = TRY(cards());
    if (!stated.empty()) return rehearse::virtual_gpus(stated, reserve_);
    auto real = gpu::survey_real_gpus();
    if (!real) return usage_error("name the GPUs with --gpu or --device-memory, since " + real.error().message);

    // What other programs hold now is set aside too, if it is more.
    for (ledger::Gpu& gpu : real->gpus) gpu.reserve = reserve_.value_or(std::max(gpu.reserve, cuda_reserve(gpu.card)));
    return real->gpus;
}

std::expected<std::vector<Card>, Stop> GpuFlags::cards() const {
    if (!names_ && !sizes_) {
        if (capability_) return usage_error("--compute-capability goes with --gpu or --device-memory");
        return std::vector<Card>();
    }
    std::vector<Card> sized =
        sizes_ ? cards_sized(*sizes_, capability_.value_or(ComputeCapability())).value() : std::vector<Card>();
    if (!names_) return sized;

    // Beside names, sizes say how much of those cards is there to use.
    std::vector<Card> cards = cards_named(*names_).value();
    if (sizes_ && sized.size() != cards.size())
        return usage_error("with --gpu, --device-memory needs one size for each of its cards");
    for (std::size_t i = 0; i < cards.size(); ++i) {
        if (sizes_) cards[i].memory = sized[i].memory;
        cards[i].capability = capability_.value_or(cards[i].capability);
    }
    return cards;
}

}  // namespace loadproof::cli
