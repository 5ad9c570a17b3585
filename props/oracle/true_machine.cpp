#include "oracle/true_machine.hpp"

namespace loadproof::cases {
namespace {

// The kernel keeps some memory back, and a reader takes some itself.
constexpr std::uint64_t slack = 256 * mebibyte;
// A runtime sets addresses aside that it never uses.
constexpr std::uint64_t own_addresses = 4 * gibibyte;

std::uint64_t less_or_zero(std::uint64_t from, std::uint64_t taken) { return from - std::min(from, taken); }

void narrow(Range& range, const Range& other) {
    range = {std::min(range.at_least, other.at_least), std::min(range.at_most, other.at_most)};
}

Range free_on_the_nodes(const PhysicalMachine& machine) {
    Range range{.at_most = machine.is_confined() ? 0 : machine.zfs_arc};
    for (std::size_t number = 0; const NumaNode& node : machine.nodes()) {
        const bool is_allowed = !machine.is_confined() || number == machine.own_node;
        ++number;
        if (!is_allowed || node.kind == NumaNode::Kind::of_a_gpu) continue;
        range.at_most += node.free() + node.use.file();
        // Only a driver's own files tell such a node from a GPU's, so a reader may leave it out.
        if (node.kind == NumaNode::Kind::with_cpus) range.at_least += node.free() + node.use.file();
    }
    return range;
}

// The cgroup must have a limit. Its inactive cache is sure to give way, and its active cache may.
Range headroom_of(const PhysicalMachine& machine, std::size_t level) {
    const std::uint64_t limit = machine.cgroups[level].least_limit().value();
    const MemoryUse use = machine.use_of_cgroup(level);
    return {less_or_zero(limit + use.inactive_file, use.all()), less_or_zero(limit + use.file(), use.all())};
}

Range host_free(const PhysicalMachine& machine) {
    Range range = free_on_the_nodes(machine);
    for (std::size_t level = 0; level < machine.cgroups.size(); ++level) {
        if (machine.cgroups[level].least_limit()) narrow(range, headroom_of(machine, level));
    }
    const std::uint64_t uncommitted = less_or_zero(machine.commit_limit(), machine.committed());
    if (machine.strict_overcommit) narrow(range, {uncommitted, uncommitted});
    if (const auto limit = machine.address_limit) narrow(range, {less_or_zero(*limit, own_addresses), *limit});
    return {less_or_zero(range.at_least, slack), range.at_most};
}

Range host_total(PhysicalMachine machine) {
    machine.others = {};
    machine.zfs_arc = machine.untouched = 0;
    for (ControlGroup& cgroup : machine.cgroups) cgroup.use = {};
    return host_free(machine);
}

// Reports differ on whether the page cache gives way to an integrated GPU, and on whether a cgroup is charged for it.
Range device_free(const PhysicalMachine& machine, const Graphics& gpu) {
    if (gpu.is_integrated()) {
        const std::uint64_t unused = less_or_zero(machine.all_nodes().free(), slack);
        return {std::min(unused, host_free(machine).at_least), free_on_the_nodes(machine).at_most};
    }
    const std::uint64_t free = gpu.usable_memory() - gpu.taken;
    return {less_or_zero(free, context_bytes + slack), free};
}

Range device_total(const PhysicalMachine& machine, const Graphics& gpu) {
    if (gpu.is_integrated()) return {host_total(machine).at_least, machine.memory};
    return {less_or_zero(gpu.usable_memory(), slack), gpu.own_memory()};
}

class MachineTraits {
public:
    explicit MachineTraits(const PhysicalMachine& machine) {
        using enum Feature;
        note(page_cache, machine.use().file() > 0);
        note(tmpfs_files, machine.use().shmem > 0);
        note(locked_files, machine.use().locked_file > 0);
        note(swap, machine.swap > 0);
        note(zfs_arc, machine.zfs_arc > 0);
        look_at_cgroups(machine);
        note(two_nodes, machine.has_two_nodes);
        note(cpuset, machine.confinement == Confinement::cpuset);
        note(memory_policy, machine.confinement == Confinement::policy);
        note(preferred_node, machine.confinement == Confinement::preference);
        note(cpuless_node, machine.cpuless_memory > 0);
        note(strict_overcommit, machine.strict_overcommit);
        note(address_limit, machine.address_limit.has_value());
        note(memlock_limit, machine.memlock_limit.has_value());
        note(small_shm, machine.shm_size.has_value());
        note(wsl, machine.kernel != Kernel::plain);
        note(custom_kernel, machine.kernel == Kernel::custom_wsl);
        look_at_gpus(machine);
    }

    [[nodiscard]] const Traits& found() const { return traits_; }

private:
    void note(Feature feature, bool is_present) {
        if (is_present) traits_.set(trait_of(feature));
    }

    void look_at_cgroups(const PhysicalMachine& machine) {
        using enum Feature;
        if (machine.cgroups.empty()) return;
        note(cgroup_cache, machine.use_of_cgroup(0).file() > 0);
        note(nested_cgroup, machine.sees_the_root || machine.cgroups.size() > 1);
        note(colon_in_cgroup, machine.has_colons);
        note(cgroup_v1, machine.hierarchy != Hierarchy::v2);
        note(below_mounted_root,
             machine.hierarchy != Hierarchy::v2 && !machine.sees_the_root && machine.cgroups.size() > 1);
        note(hybrid_cgroups, machine.hierarchy == Hierarchy::hybrid);
        for (std::size_t level = 0; level < machine.cgroups.size(); ++level) {
            const ControlGroup& cgroup = machine.cgroups[level];
            if (!cgroup.least_limit()) continue;
            const bool is_a_parent = level + 1 < machine.cgroups.size();
            note(cgroup_limit, true);
            note(memory_high, cgroup.high.has_value());
            note(limit_above_free,
                 headroom_of(machine, level).at_most > machine.memory - machine.use().all() + machine.use().file());
            note(limit_above_ram, cgroup.least_limit() > machine.memory);
            note(over_limit, machine.use_of_cgroup(level).all() > cgroup.least_limit());
            note(high_above_max, cgroup.limit && cgroup.high > cgroup.limit);
            note(parent_limit, is_a_parent);
            note(child_cache, machine.use_of_cgroup(level + 1).file() > 0);
            const std::optional<std::uint64_t> own_limit = machine.cgroups.back().least_limit();
            note(tighter_parent,
                 own_limit && cgroup.least_limit() > own_limit &&
                     headroom_of(machine, level).at_most < headroom_of(machine, machine.cgroups.size() - 1).at_most);
            note(sibling_usage, is_a_parent && machine.use_of_cgroup(level) != machine.cgroups.back().use);
        }
        note(unlimited_cgroup, !traits_[trait_of(cgroup_limit)]);
    }

    void look_at_gpus(const PhysicalMachine& machine) {
        using enum Feature;
        for (const Graphics& gpu : machine.gpus()) {
            note(busy_gpu, gpu.taken > 0);
            note(full_gpu, gpu.taken > 0 && gpu.taken == gpu.usable_memory());
            note(driver_reserve, gpu.has_a_reserve);
        }
        note(integrated_gpu, machine.gpu.is_integrated());
        note(jetson, machine.gpu.card == CardModel::orin);
        note(gpu_numa_node, machine.gpu.card == CardModel::gh200);
        note(mig_slice, machine.gpu.mig != Mig::off);
        note(hidden_parent, machine.gpu.mig == Mig::hidden_parent);
        note(two_cards, machine.second_gpu.has_value());
        note(faster_second, machine.is_second_the_faster());
        note(bus_order, machine.in_bus_order);
        note(visible_by_index, machine.visibility == Visibility::index);
        note(visible_by_uuid, machine.visibility == Visibility::uuid);
        note(visible_reversed, machine.visibility == Visibility::reversed);
        note(no_visible_gpu, machine.visibility == Visibility::none);
    }

    Traits traits_;
};

}  // namespace

Range true_range(const PhysicalMachine& machine, std::string_view quantity) {
    if (quantity == "host_free_bytes") return host_free(machine);
    if (quantity == "host_total_bytes") return host_total(machine);
    const std::optional<Graphics> gpu = machine.device_zero();
    if (!gpu) return {};
    return quantity == "device_free_bytes" ? device_free(machine, *gpu) : device_total(machine, *gpu);
}

Answer true_ranges(const PhysicalMachine& machine) {
    Answer answer;
    for (const std::string name : {"host_free_bytes", "host_total_bytes", "device_free_bytes", "device_total_bytes"}) {
        const Range range = true_range(machine, name);
        answer.counts.insert(answer.counts.end(), {{name, range.at_most}, {"least_" + name, range.at_least}});
    }
    return answer;
}

Traits traits_of(const PhysicalMachine& machine) { return MachineTraits(machine).found(); }

}  // namespace loadproof::cases
