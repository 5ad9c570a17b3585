#pragma once

#include "core/doubt.hpp"
#include "plan/rooms.hpp"

// The banks engine is an offloading loader: it can keep routed experts in banks on the host, and a few on the device.
namespace loadproof {

// The real one that its banks are held to.
inline constexpr std::string_view loader_of_the_banks = "FreeToken 0.2.1";

// The loader uses one GPU.
inline constexpr Place bank_device = on_device(0);

enum class Experts : std::uint8_t { automatic, device, host };
inline constexpr auto experts_names = std::to_array<std::string_view>({"auto", "device", "host"});

// What is made as large as fits. The estimate's cache is the smallest launch: one step, or one sequence.
enum class Grow : std::uint8_t { nothing, context, parallel };

struct BankLaunch {
    Reserves reserves;
    Experts experts = Experts::automatic;
    std::optional<std::uint64_t> slots;
    std::uint64_t staging_slots = 0;
    Grow grow{};
    bool advises_by_sequence = false;  // A shorter context is then advised as --sequence-context.
    std::vector<Doubt> accepted;
};

// A flag that is declared here reaches `plan`, `verify` and the C API.
void declare_flags(Flags& flags, BankLaunch& launch);

}  // namespace loadproof
