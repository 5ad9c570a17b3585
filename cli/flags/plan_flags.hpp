#pragma once

#include "cli/console.hpp"
#include "engines/banks/launch.hpp"
#include "machine/cards.hpp"

namespace loadproof::cli {

// The flags that describe the machine and the launch.
class PlanFlags {
public:
    void declare(Flags& flags);

    // The machine as far as the flags state it.
    [[nodiscard]] std::expected<Machine, Stop> stated_machine() const;

    // `base`, with whatever the flags state in its place.
    [[nodiscard]] BankLaunch launch(BankLaunch base = {}) const;

    [[nodiscard]] const std::optional<Card>& card() const { return card_; }
    [[nodiscard]] int device_number() const { return device_number_.value_or(0); }

private:
    std::optional<Card> card_;
    std::optional<Bytes> device_memory_;
    std::optional<Bytes> host_memory_;
    std::optional<int> device_number_ = 0;  // Null for none.
    bool is_unified_ = false;
    BankLaunch launch_;
    std::vector<std::string> launch_words_;
};

}  // namespace loadproof::cli
