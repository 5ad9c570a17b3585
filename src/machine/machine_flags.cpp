#include "machine/machine_flags.hpp"

#include <fmt/core.h>

#include "core/size_text.hpp"
#include "core/text.hpp"

namespace loadproof {
namespace {

// Beside names, sizes say how much of those cards is there to use.
std::expected<std::vector<Card>, std::string> cards_in(const MachineFlags& flags) {
    if (!flags.names && !flags.sizes) {
        if (flags.capability && !flags.saved)
            return std::unexpected("--compute-capability goes with --gpu or --device-memory");
        return {};
    }
    std::vector<Card> sized;
    if (flags.sizes) sized = TRY(cards_sized(*flags.sizes, flags.capability.value_or(ComputeCapability())));
    if (!flags.names && flags.saved && flags.saved->has_device()) {
        if (sized.size() != flags.saved->devices.size())
            return std::unexpected(
                "with --machine, --device-memory needs one size for each of its GPUs; --gpu names others");
        for (std::size_t number = 0; Card & card : sized) {
            const Bytes memory = card.memory;
            card = flags.saved->devices[number++].card.value();
            card.memory = memory;
            card.capability = flags.capability.value_or(card.capability);
        }
    }
    if (!flags.names) return sized;
    std::vector<Card> cards = TRY(cards_named(*flags.names));
    if (flags.sizes && sized.size() != cards.size())
        return std::unexpected("with --gpu, --device-memory needs one size for each of its cards");
    for (std::size_t number = 0; number < cards.size(); ++number) {
        if (flags.sizes) cards[number].memory = sized[number].memory;
        cards[number].capability = flags.capability.value_or(cards[number].capability);
    }
    return cards;
}

// The saved machine, as a probe of it would have filled in what the flags leave open.
std::expected<Machine, std::string> completed_by_the_file(Machine machine, const MachineFlags& flags,
                                                          bool uses_several_gpus) {
    const Machine& saved = *flags.saved;
    machine.host.free = flags.host_memory;
    machine.is_host_stated = flags.host_memory || saved.host.free;
    if (flags.has_no_device || flags.states_gpus()) return machine;
    if (!saved.has_device()) {
        if (uses_several_gpus) return std::unexpected("the machine file has no GPU; name some with --gpu");
        machine.devices = {{.unknown_because = "the machine file has no GPU"}};
        return machine;
    }
    machine.devices = saved.devices;
    machine.is_described = false;
    machine.selection.clear();
    machine.is_unified = saved.is_unified || flags.is_unified;
    if (flags.device) TRY(keep_only_gpu(machine, *flags.device));
    if (!uses_several_gpus) machine.devices.resize(1);
    if (machine.is_unified && machine.devices.size() > 1)
        return std::unexpected("an integrated GPU shares its host's memory, so a machine has only one");
    for (Device& device : machine.devices) {
        device.card->is_integrated = machine.is_unified;
        device.card->capability = flags.capability.value_or(device.card->capability);
    }
    return machine;
}

std::expected<Machine, std::string> described_by(const MachineFlags& flags, bool uses_several_gpus) {
    std::vector<Card> cards = TRY(cards_in(flags));
    Machine machine{.host = {.free = flags.host_memory}, .is_unified = flags.is_unified};
    if (flags.has_no_device) {
        if (cards.empty() && !flags.is_unified) return machine;
        return std::unexpected("--device none cannot go with --gpu, --device-memory or --unified");
    }
    // One pool has one size. To probe this machine for the other would mix it up with the one that is described.
    if (cards.empty() && flags.is_unified && flags.host_memory && !uses_several_gpus)
        cards = {card_with(*flags.host_memory)};
    machine.is_described = !cards.empty();
    for (Card& card : cards) {
        machine.is_unified = card.is_integrated = card.is_integrated || flags.is_unified;
        if (card.is_integrated && cards.size() > 1)
            return std::unexpected("an integrated GPU shares its host's memory, so a machine has only one");
        if (card.is_integrated) machine.host.free = flags.host_memory.value_or(card.memory);
        machine.devices.push_back({.free = card.memory, .total = card.memory, .card = card});
    }
    machine.is_host_stated = machine.host.free.has_value();
    // CUDA puts first the card that it guesses is the fastest.
    if (std::ranges::adjacent_find(cards, std::not_equal_to()) != cards.end())
        machine.selection["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
    if (cards.size() == 1 && flags.device) machine.selection["CUDA_VISIBLE_DEVICES"] = std::to_string(*flags.device);
    if (cards.size() > 1 && !flags.device && !uses_several_gpus)
        return std::unexpected("this engine uses one GPU: name one, or pick it with --device");
    if (cards.size() > 1 && flags.device) TRY(keep_only_gpu(machine, *flags.device));
    if (cards.empty()) machine.devices = {Device()};
    return machine;
}

}  // namespace

void MachineFlags::declare_gpus(Flags& flags) {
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
    flags.size_with_a_unit("--reserve", reserves.device,
                           "What stays free on each GPU (default: by the card and the engine)");
    flags.toggle("--unified", is_unified, "The GPU and the host share one pool (default: as the card does)");
    flags.choice<System>("--os", system, system_names, "The system that the launch is for (default: this machine's)");
}

void MachineFlags::declare_host(Flags& flags) {
    flags.size_with_a_unit("--host-memory", host_memory, "The host's free memory (default: this machine's)");
}

void MachineFlags::declare(Flags& flags) {
    declare_gpus(flags);
    flags.add({"--device", "N|none", "Use only that GPU; none puts everything on the host",
               [this](const std::string& typed) -> Flags::Taken {
                   has_no_device = typed == "none";
                   device = parse_digits(typed);
                   if (has_no_device || device.value_or(INT32_MAX) < INT32_MAX) return {};
                   return std::unexpected(excerpt(typed) + " is neither a device's number nor \"none\"");
               }});
    flags.size("--limit", reserves.limit, "A cap on each GPU's room, or with no device on the host's");
    declare_host(flags);
    flags.size_with_a_unit("--host-reserve", reserves.host, "Host memory to leave free (default 3GiB)");
    flags.size_with_a_unit("--commit-limit", commit_limit, "On Windows, the most that the launch may commit");
}

std::expected<Machine, std::string> MachineFlags::stated(bool uses_several_gpus) const {
    Machine machine = TRY(described_by(*this, uses_several_gpus));
    if (saved) machine = TRY(completed_by_the_file(std::move(machine), *this, uses_several_gpus));
    complete(machine, saved ? saved->host : Host());
    const bool is_for_windows = system || saved ? machine.host.system == System::windows : runs_on_windows;
    if (commit_limit && !is_for_windows) return std::unexpected("--commit-limit goes with --os windows");
    return machine;
}

void MachineFlags::complete(Machine& machine, const Host& found) const {
    const bool is_stated = machine.host.free.has_value();
    Host& host = machine.host = found.stated_to_have(machine.host.free);
    if (system && system != found.system) {
        // The memory is the same under another system, and what else bounds a launch is not.
        host = {.free = host.free, .system = *system, .unknown_because = host.unknown_because, .total = host.total};
        // By default, WSL's virtual machine gets half of Windows' RAM.
        if (host.free && !is_stated && system == System::wsl && found.system == System::windows) {
            host.total = host.total.value_or(*host.free).divided_down(2);
            host.free = std::min(*host.free, *host.total);
        }
    }
    if (commit_limit) host.commit = commit_limit;
    host.is_commit_stated = commit_limit.has_value();
    // Under WSL a card is read by CUDA, which does not know the budget that Windows gives a process.
    const bool are_read_beside_it =
        !machine.is_described && (found.system == System::windows || found.system == host.system);
    machine.leaves_out_the_desktop = host.system != System::linux && !are_read_beside_it;
}

std::vector<std::string> MachineFlags::words_for_the_gpus(std::size_t gpus) const {
    std::vector<std::string> words;
    const auto add = [&words](const char* flag, const std::string& value) { words.insert(words.end(), {flag, value}); };
    const std::size_t times = cards_in(*this).value().size() == 1 ? gpus : 1;
    if (names) add("--gpu", separated(std::vector(times, *names), ","));
    if (sizes) add("--device-memory", separated(std::vector(times, *sizes), ","));
    if (capability) add("--compute-capability", fmt::format("{}.{}", capability->major, capability->minor));
    if (reserves.device) add("--reserve", as_typed(*reserves.device));
    if (host_memory) add("--host-memory", as_typed(*host_memory));
    if (device) add("--device", std::to_string(*device));
    // A rehearsal runs on Linux or WSL, and would take that for the system.
    if (system || (runs_on_windows && !saved)) add("--os", std::string(name_of(system.value_or(System::windows))));
    if (is_unified) words.emplace_back("--unified");
    return words;
}

std::expected<void, std::string> keep_only_gpu(Machine& machine, std::size_t number) {
    if (number >= machine.devices.size())
        return std::unexpected(
            fmt::format("--device {} is not among {}", number, counted(machine.devices.size(), "GPU")));
    machine.devices = {Device(machine.devices[number])};
    // A probed GPU's number counts only those that the shell shows.
    const auto shown = machine.inherited.variables.find("CUDA_VISIBLE_DEVICES");
    const auto entries =
        shown == machine.inherited.variables.end() ? std::vector<std::string_view>() : split(shown->second, ',');
    machine.selection["CUDA_VISIBLE_DEVICES"] =
        number < entries.size() ? std::string(entries[number]) : std::to_string(number);
    return {};
}

}  // namespace loadproof
