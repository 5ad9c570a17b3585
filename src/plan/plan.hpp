#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "estimate/estimate.hpp"
#include "machine/machine.hpp"

namespace loadproof {

enum class Experts : std::uint8_t { automatic, device, host };

// What is made as large as fits. The estimate's cache is the smallest launch: one step, or one sequence.
enum class Grow : std::uint8_t { nothing, context, parallel };

struct PlanOptions {
    std::optional<Bytes> reserve;
    std::optional<Bytes> limit;
    std::optional<Bytes> host_reserve;
    std::optional<Bytes> pin_budget;
    Experts experts = Experts::automatic;
    std::optional<std::uint64_t> slots;
    std::uint64_t staging_slots = 0;
    Grow grow{};
    bool advises_by_sequence = false;  // A shorter context is then advised as --sequence-context.
    std::vector<Doubt> accepted;
};

// The planner's decisions. With the estimate, this is all that a loader needs.
struct Placement {
    bool has_device = true;
    bool has_host_banks = false;
    std::vector<std::uint64_t> pinned_layers;  // Numbered as in the checkpoint, ascending.
    std::vector<std::uint64_t> pageable_layers;
    std::uint64_t slots = 0;
    std::uint64_t staging_slots = 0;
    std::optional<Cache> cache;  // The estimate's, unless it has grown.
};

enum class Memory : std::uint8_t { device, pinned, pageable };

struct Allocation {
    std::string name;
    Memory memory{};
    Bytes bytes;
    Bytes charged_bytes;  // In whole granules or pages.
};

struct Room {
    std::optional<Bytes> bytes;
    std::optional<Bytes> at_most;  // Known even where one of several figures that bound the room is not.
};

enum class Verdict : std::uint8_t { fits, undecided, does_not_fit };  // From best to worst.

struct Pool {
    std::string_view name;
    Bytes need;
    Room room;
    Bytes beyond_reserve;  // Of a cost that is known but not charged, what the reserve cannot hold.

    [[nodiscard]] Verdict verdict() const;
    [[nodiscard]] Bytes shortfall() const;
};

// A change that would make a denied launch fit.
struct Remedy {
    std::string change;
    std::string flags;
};

struct Plan {
    Verdict verdict{};
    Placement placement;
    Bytes pinned_bytes;  // Of banks; staging is in neither this nor the registrations.
    std::uint64_t registrations = 0;
    std::vector<Pool> pools;  // Device, host and pinned; or unified and pinned.
    std::vector<Allocation> allocations;
    Bytes reserve;              // Kept free beside the weights, for compute buffers and the engine's own context.
    Bytes pinning_overhead;     // What the driver and the kernel may take of the host for their own books.
    std::vector<Doubt> doubts;  // The estimate's, less those that were accepted.
    std::vector<Remedy> remedies;
    std::vector<std::string> advice;

    [[nodiscard]] const Pool* pool(std::string_view name) const;
};

[[nodiscard]] Result<Plan> plan_launch(const Estimate& estimate, const Machine& machine, const PlanOptions& options);

[[nodiscard]] std::string_view name_of(Memory memory);
[[nodiscard]] std::string_view name_of(Verdict verdict);

}  // namespace loadproof
