#include "engines/interface/site.hpp"

#include <unistd.h>

#include "core/text.hpp"

namespace loadproof {

Inherited Inherited::from_this_process() {
    Inherited inherited{.read_file = read_system_file};
    // NOLINTNEXTLINE(*-pro-bounds-pointer-arithmetic): the list ends with a null.
    for (char* const* entry = ::environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string_view variable = *entry;
        const std::size_t equals = variable.find('=');
        if (equals != std::string_view::npos)
            inherited.variables.emplace(variable.substr(0, equals), variable.substr(equals + 1));
    }
    return inherited;
}

void Site::set_host(const Host& probed, std::optional<Bytes> stated) {
    // One pool has one size. To probe this machine for the other would mix it up with the one that is described.
    if (!stated && is_imagined && is_unified()) stated = gpus.front().card.memory;
    host = probed.stated_to_have(stated);
    is_host_stated = stated.has_value();
}

Machine Site::machine() const {
    Machine machine{.host = host, .is_unified = is_unified()};
    for (const ReservedCard& gpu : gpus) machine.devices.push_back({.free = gpu.room(), .total = gpu.card.memory});
    if (!machine.is_unified || !host.free) return machine;

    // The host's figure has already lost what is in use.
    const ReservedCard& gpu = gpus.front();
    machine.host.free = host.free->minus_or_zero(gpu.reserve.minus_or_zero(gpu.in_use_at_start.value_or(0_B)));
    return machine;
}

// CUDA puts first the card that it guesses is the fastest. A probed machine's are in that order already.
Variables Site::variables_that_keep_the_order(std::size_t used) const {
    const auto is_unlike = [this](const ReservedCard& gpu) { return gpu.card != gpus.front().card; };
    const bool matters = is_imagined && used > 0 && std::ranges::any_of(gpus, is_unlike);
    return matters ? Variables{{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}} : Variables();
}

std::string Site::why_gpus_are_hidden(std::size_t used) const {
    const auto visible = inherited.variables.find("CUDA_VISIBLE_DEVICES");
    if (!is_imagined || visible == inherited.variables.end()) return {};
    const std::vector<std::string_view> entries = split(visible->second, ',');
    const auto end = std::ranges::find_if(entries, [](std::string_view entry) { return entry.starts_with('-'); });
    bool is_in_order = true;
    for (std::size_t gpu = 0; gpu < entries.size(); ++gpu)
        is_in_order = is_in_order && parse_digits(entries[gpu]) == gpu;
    if (!is_in_order && !variables_that_keep_the_order(used).empty())
        return fmt::format("CUDA_VISIBLE_DEVICES is {}, which may put the cards in another order",
                           excerpt(visible->second));
    if (std::cmp_greater_equal(end - entries.begin(), used)) return {};
    return fmt::format("CUDA_VISIBLE_DEVICES is {}, and the command needs {}", excerpt(visible->second),
                       counted(used, "GPU"));
}

}  // namespace loadproof
