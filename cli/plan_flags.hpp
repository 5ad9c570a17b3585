#pragma once

#include <cstdint>
#include <optional>

#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "plan/plan.hpp"

namespace loadproof::cli {

// The flags that describe the machine and the launch.
class PlanFlags {
public:
    void declare(Flags& flags);

    // The machine as far as the flags state it.
    [[nodiscard]] std::expected<Machine, Stop> stated_machine() const;
    // `base`, with whatever the flags state in its place.
    [[nodiscard]] PlanOptions options(PlanOptions base = {}) const;

    [[nodiscard]] int device_number() const { return device_number_; }

private:
    Machine machine_;
    PlanOptions options_;
    int device_number_ = 0;
    std::optional<std::uint64_t> staging_slots_;
};

}  // namespace loadproof::cli
