#include "case_file/validity.hpp"

namespace loadproof::cases {
namespace {

Validity check_sizes(const PhysicalMachine& machine) {
    std::vector sizes{machine.memory,
                      machine.swap,
                      machine.zfs_arc,
                      machine.cpuless_memory,
                      machine.untouched,
                      machine.gpu.taken,
                      machine.second_gpu.value_or(Graphics()).taken};
    std::vector limits{machine.address_limit, machine.memlock_limit, machine.shm_size};
    std::vector uses{machine.others};
    for (const ControlGroup& cgroup : machine.cgroups) {
        limits.insert(limits.end(), {cgroup.limit, cgroup.high});
        uses.push_back(cgroup.use);
    }
    for (const auto& limit : limits) sizes.push_back(limit.value_or(0));
    for (const MemoryUse& use : uses)
        sizes.insert(sizes.end(), {use.anonymous, use.shmem, use.inactive_file, use.active_file, use.locked_file});
    for (const std::uint64_t size : sizes)
        REQUIRE(size % page_bytes == 0 && size <= ordinary_bytes, "a machine's sizes are whole pages, up to 64 TiB");
    REQUIRE(machine.memory >= gibibyte, "a machine has at least 1 GiB");
    REQUIRE(machine.use().all() + machine.zfs_arc <= machine.memory, "no more memory is in use than there is");
    return {};
}

Validity check_cgroups(const PhysicalMachine& machine) {
    REQUIRE(!machine.cgroups.empty() || (machine.hierarchy == Hierarchy::v2 && !machine.sees_the_root),
            "a hierarchy and its root go with cgroups");
    REQUIRE(!machine.has_colons || machine.sees_the_root || machine.cgroups.size() > 1,
            "only a cgroup below the top has a name");
    for (std::size_t level = 0; level < machine.cgroups.size(); ++level) {
        const ControlGroup& cgroup = machine.cgroups[level];
        REQUIRE(!cgroup.high || machine.hierarchy == Hierarchy::v2, "only cgroup v2 has memory.high");
        REQUIRE(machine.use_of_cgroup(level).all() <= cgroup.least_limit().value_or(ordinary_bytes) + page_bytes,
                "a cgroup is at most a page over its limit");
    }
    return {};
}

Validity check_gpus(const PhysicalMachine& machine) {
    for (const Graphics& gpu : machine.gpus()) {
        REQUIRE(gpu.taken <= gpu.usable_memory() && gpu.taken % mebibyte == 0,
                "what is taken of a GPU is whole MiB of its own memory");
        REQUIRE(!gpu.has_a_reserve || gpu.card <= CardModel::rtx5090, "only a GeForce card has a reserve");
        REQUIRE(gpu.mig == Mig::off || gpu.card == CardModel::h100, "only an H100 has MIG slices");
        REQUIRE(!machine.second_gpu || gpu.card <= CardModel::rtx5090, "only GeForce cards come in pairs");
    }
    REQUIRE(machine.visibility != Visibility::reversed || machine.second_gpu, "only two GPUs can be reversed");
    const bool names_one = machine.visibility == Visibility::index || machine.visibility == Visibility::uuid;
    REQUIRE(machine.visible_gpu < (names_one ? machine.gpus().size() : 1), "the visible GPU is one that is named");
    REQUIRE(!machine.gpu.is_integrated() || (!machine.has_two_nodes && machine.cpuless_memory == 0),
            "a machine with an integrated GPU has one node");
    return {};
}

}  // namespace

Validity check_model(const PhysicalMachine& machine, const Case& example) {
    REQUIRE(example == Case{.model = machine}, "a machine's case has nothing but the machine");
    REQUIRE(machine.cgroups.size() <= 4, "a process is at most four cgroups deep");
    REQUIRE_VALID(check_sizes(machine));
    REQUIRE_VALID(check_cgroups(machine));
    const bool is_confined = machine.confinement != Confinement::none;
    REQUIRE(!is_confined || machine.has_two_nodes, "only a machine with two nodes can hold a process to one");
    REQUIRE(machine.own_node < (is_confined ? 2 : 1), "a process's own node is one that it is held to");
    REQUIRE(!machine.strict_overcommit || machine.committed() <= machine.commit_limit(),
            "with strict overcommit, no more is committed than the limit");
    return check_gpus(machine);
}

}  // namespace loadproof::cases
