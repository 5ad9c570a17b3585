// Allocates an engine's footprint on real GPUs. It shows that the memory is there and is charged rightly. That the
// engine allocates no more than its footprint is for a rehearsal to show.
#pragma once

#include "verify/real_gpus.hpp"
#include "verify/verification.hpp"

namespace loadproof::gpu {

struct FootprintCheck {
    struct OnDevice {
        DeviceFacts facts;
        Bytes planned;
        Bytes measured;
        std::size_t allocations = 0;
    };

    Conclusion conclusion{};
    std::string reason;      // Empty where everything held.
    std::string_view cause;  // For `unavailable`: a word for scripts.
    std::vector<OnDevice> devices;

    [[nodiscard]] static FootprintCheck of(const Unavailable& unavailable) {
        return {.conclusion = Conclusion::unavailable, .reason = unavailable.message, .cause = unavailable.cause};
    }
};

// A plan that is not admitted allocates nothing.
[[nodiscard]] FootprintCheck check_footprint(const Plan& plan, std::size_t first_gpu);

[[nodiscard]] std::string footprint_check_text(const FootprintCheck& check, Palette palette);
void write_footprint_check(JsonWriter& json, const FootprintCheck& check);

}  // namespace loadproof::gpu
