#include "cli/flags/plan_flags.hpp"

#include "core/text.hpp"

namespace loadproof::cli {

void PlanFlags::declare(Flags& flags) {
    const auto take_device = [this](const std::string& typed) -> Flags::Taken {
        device_number_.reset();
        if (const auto number = parse_digits(typed); number && *number < 1024)
            device_number_ = static_cast<int>(*number);
        if (device_number_ || typed == "none") return {};
        return std::unexpected(excerpt(typed) + " is neither a device's number nor \"none\"");
    };
    const auto take_card = [this](const std::string& typed) -> Flags::Taken {
        const std::vector<Card> cards = TRY(cards_named(typed));
        if (cards.size() > 1) return std::unexpected("this engine uses one GPU");
        card_ = cards.front();
        return {};
    };
    flags.add({"--gpu", "NAME", "A card by name, such as h100 (default: this machine's)", take_card});
    flags.size("--device-memory", device_memory_, "The device's free and total memory (default: probed)");
    flags.add({"--device", "N|none", "Which device (default 0); none puts everything on the host", take_device});
    flags.toggle("--unified", is_unified_, "The device and the host share one pool");
    flags.size("--host-memory", host_memory_, "The host's free memory (default: probed)");

    // What is typed is kept, to be laid over a launch that is known only later, such as a stored case's.
    Flags of_the_engine;
    declare_flags(of_the_engine, launch_);
    for (Flags::Flag flag : of_the_engine.all()) {
        flag.take = [this, engines = flag](const std::string& typed) {
            launch_words_.push_back(engines.value_name.empty() ? engines.name : engines.name + '=' + typed);
            return engines.take(typed);
        };
        flags.add(std::move(flag));
    }
}

std::expected<Machine, Stop> PlanFlags::stated_machine() const {
    const bool is_unified = is_unified_ || (card_ && card_->is_integrated);
    std::optional<Bytes> memory = device_memory_;
    if (!memory && card_) memory = card_->memory;
    Machine machine{.host = {.free = host_memory_}, .is_unified = is_unified};
    if (!device_number_) {
        if (!memory && !is_unified && launch_.experts != Experts::device) return machine;
        return usage_error("--device none cannot go with --gpu, --device-memory, --unified or --experts device");
    }
    // One pool has one size. To probe this machine for the other would mix it up with the one that is described.
    if (is_unified && !memory) memory = host_memory_;
    if (is_unified && !host_memory_) machine.host.free = memory;
    machine.devices = {{.free = memory, .total = memory}};
    return machine;
}

BankLaunch PlanFlags::launch(BankLaunch base) const {
    Flags flags;
    declare_flags(flags, base);
    for (const std::string& word : launch_words_) std::ignore = flags.take(word);  // Each has been taken once.
    return base;
}

}  // namespace loadproof::cli
