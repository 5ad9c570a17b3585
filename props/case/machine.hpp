// A machine by its physical facts. Both the files that a program reads and the right answers follow from these.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace loadproof::cases {

inline constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;
inline constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30U;
inline constexpr std::uint64_t page_bytes = 4096;

// What some processes hold.
struct MemoryUse {
    std::uint64_t anonymous = 0;
    std::uint64_t shmem = 0;  // In tmpfs. The kernel counts it as cache, but it does not give way.
    std::uint64_t inactive_file = 0;
    std::uint64_t active_file = 0;
    std::uint64_t locked_file = 0;  // As by `--mlock`. It too counts as cache, and does not give way.

    [[nodiscard]] std::uint64_t file() const { return inactive_file + active_file; }
    [[nodiscard]] std::uint64_t cached() const { return file() + shmem + locked_file; }
    [[nodiscard]] std::uint64_t all() const { return anonymous + cached(); }
    MemoryUse& operator+=(const MemoryUse& other);
    bool operator==(const MemoryUse&) const = default;
};

struct ControlGroup {
    std::optional<std::uint64_t> limit;
    std::optional<std::uint64_t> high;
    MemoryUse use;  // Of the processes that are in it, and not in the next one down.

    // Past memory.high a process stalls, so that is a limit too.
    [[nodiscard]] std::optional<std::uint64_t> least_limit() const;
    bool operator==(const ControlGroup&) const = default;
};

enum class Hierarchy : std::uint8_t { v2, v1, hybrid };
enum class Confinement : std::uint8_t {
    none,
    cpuset,
    policy,
    preference
};  // To one NUMA node. The last is only a wish.
enum class Kernel : std::uint8_t { plain, wsl, custom_wsl };
enum class Visibility : std::uint8_t { all, index, uuid, none, reversed };  // How CUDA_VISIBLE_DEVICES is written.
enum class Mig : std::uint8_t { off, on, hidden_parent };  // With the last, NVML may not read the whole card.

// Only the first four come in pairs. They are in the order of their speed.
enum class CardModel : std::uint8_t { rtx3060, rtx3090, rtx4090, rtx5090, h100, gh200, gb10, orin };

struct CardSheet {
    std::string_view name;
    std::uint64_t memory;  // Zero where it is the host's.
    int major;
    int minor;
    int multiprocessors;
};

inline constexpr std::uint64_t mig_slice_bytes = 9984 * mebibyte;  // The profile 1g.10gb.
inline constexpr std::uint64_t driver_reserve_bytes = 512 * mebibyte;
inline constexpr std::uint64_t context_bytes = 400 * mebibyte;

struct Graphics {
    CardModel card = CardModel::rtx4090;
    std::uint64_t taken = 0;  // By other processes.
    Mig mig{};
    bool has_a_reserve = false;  // NVML counts the driver's own memory in the total, and not as used.

    [[nodiscard]] const CardSheet& sheet() const;
    [[nodiscard]] bool is_integrated() const { return sheet().memory == 0; }
    [[nodiscard]] std::uint64_t own_memory() const { return mig == Mig::off ? sheet().memory : mig_slice_bytes; }
    [[nodiscard]] std::uint64_t usable_memory() const {
        return own_memory() - (has_a_reserve ? driver_reserve_bytes : 0);
    }
    bool operator==(const Graphics&) const = default;
};

struct NumaNode {
    enum class Kind : std::uint8_t { with_cpus, without_cpus, of_a_gpu };

    Kind kind{};
    std::uint64_t total = 0;
    MemoryUse use;

    [[nodiscard]] std::uint64_t free() const { return total - use.all(); }
};

struct PhysicalMachine {  // NOLINT(clang-analyzer-optin.performance.Padding): its fields are in the order of their
                          // meaning.
    std::uint64_t memory = 64 * gibibyte;         // Of the nodes that have CPUs.
    MemoryUse others{.anonymous = 4 * gibibyte};  // Of the processes outside the cgroups.
    std::uint64_t swap = 0;
    std::uint64_t zfs_arc = 0;

    std::vector<ControlGroup> cgroups;  // From the outermost down to the process's own.
    Hierarchy hierarchy{};
    bool sees_the_root = false;  // Otherwise the outermost is what is mounted, as in a container.
    bool has_colons = false;     // In the name of its own cgroup, as containerd writes it.

    bool has_two_nodes = false;
    Confinement confinement{};
    std::uint64_t own_node = 0;
    std::uint64_t cpuless_memory = 0;  // A node of the host's own that has no CPU, as on a Xeon Max.

    bool strict_overcommit = false;
    std::uint64_t untouched = 0;  // Committed, and not in use.
    std::optional<std::uint64_t> address_limit;
    std::optional<std::uint64_t> memlock_limit;
    std::optional<std::uint64_t> shm_size;  // By default half of the memory.
    Kernel kernel{};

    Graphics gpu;  // The first on the bus.
    std::optional<Graphics> second_gpu;
    bool in_bus_order = false;  // CUDA_DEVICE_ORDER asks for that. Otherwise CUDA puts the faster first.
    Visibility visibility{};
    std::uint64_t visible_gpu = 0;  // By its place on the bus.

    // Of that cgroup with all below it.
    [[nodiscard]] MemoryUse use_of_cgroup(std::size_t level) const;
    [[nodiscard]] MemoryUse use() const;

    [[nodiscard]] bool is_confined() const {
        return confinement == Confinement::cpuset || confinement == Confinement::policy;
    }
    [[nodiscard]] std::vector<NumaNode> nodes() const;
    [[nodiscard]] NumaNode all_nodes() const;  // As /proc/meminfo adds them up.
    [[nodiscard]] std::uint64_t commit_limit() const { return swap + (all_nodes().total / 2); }
    [[nodiscard]] std::uint64_t committed() const { return use().anonymous + use().shmem + untouched; }

    [[nodiscard]] std::vector<Graphics> gpus() const;
    [[nodiscard]] bool is_second_the_faster() const { return second_gpu && second_gpu->card > gpu.card; }
    [[nodiscard]] std::uint64_t cuda_number_of(std::uint64_t place_on_the_bus) const;
    [[nodiscard]] std::optional<std::uint64_t> place_of_device_zero() const;
    [[nodiscard]] std::optional<Graphics> device_zero() const;

    bool operator==(const PhysicalMachine&) const = default;
};

}  // namespace loadproof::cases
