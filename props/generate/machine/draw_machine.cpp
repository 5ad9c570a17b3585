// Sizes are whole GiB, so that a reader which prints them with one decimal is not thereby wrong.
#include "generate/generators.hpp"

namespace loadproof::cases {
namespace {

// Takes up to that share of what is left, and at least 1 GiB if there is so much.
std::uint64_t take_some(Draw& draw, std::uint64_t& left, std::uint64_t one_part_in, Draw::At at = Draw::At::current()) {
    const std::uint64_t most = std::max<std::uint64_t>(left / gibibyte / one_part_in, 1);
    const std::uint64_t taken = std::min(left, draw.between(1, most, at) * gibibyte);
    left -= taken;
    return taken;
}

MemoryUse draw_use(Draw& draw, std::uint64_t& left, Feature of_its_cache) {
    MemoryUse use{.anonymous = take_some(draw, left, 3)};
    if (draw.allows(Feature::page_cache) && draw.wants(of_its_cache, 2)) {
        use.inactive_file = take_some(draw, left, 2);
        if (draw.one_in(2)) use.active_file = take_some(draw, left, 2);
    }
    if (draw.wants(Feature::tmpfs_files, 4)) use.shmem = take_some(draw, left, 3);
    if (draw.wants(Feature::locked_files, 6)) use.locked_file = take_some(draw, left, 3);
    return use;
}

std::uint64_t draw_limit(Draw& draw, PhysicalMachine& machine, std::size_t level, std::uint64_t free) {
    if (draw.wants(Feature::over_limit, 6)) {
        const std::uint64_t full = machine.use_of_cgroup(level).all() / gibibyte * gibibyte;
        if (machine.cgroups.back().use.anonymous % gibibyte == 0) machine.cgroups.back().use.anonymous += page_bytes;
        return full;
    }
    if (draw.wants(Feature::limit_above_ram, 6)) return machine.memory * draw.one_of<std::uint64_t>({2, 4});
    if (draw.wants(Feature::limit_above_free, 6)) return machine.memory;
    return (machine.use_of_cgroup(level).all() / gibibyte * gibibyte) + take_some(draw, free, 2);
}

void draw_cgroups(Draw& draw, PhysicalMachine& machine, std::uint64_t& left) {
    using enum Feature;
    const bool has_a_limit = draw.wants(cgroup_limit, 1) && !draw.one_in(4);
    if (!has_a_limit && !draw.wants(unlimited_cgroup, 3)) return;
    const bool is_nested = draw.wants(nested_cgroup, 2);
    machine.cgroups.resize(is_nested ? draw.between(1, 4) : 1);
    machine.sees_the_root = is_nested && (machine.cgroups.size() == 1 || !draw.one_in(4));
    machine.has_colons = is_nested && draw.wants(colon_in_cgroup, 4);
    if (draw.wants(cgroup_v1, 3)) machine.hierarchy = draw.wants(hybrid_cgroups, 2) ? Hierarchy::hybrid : Hierarchy::v1;

    const std::size_t own = machine.cgroups.size() - 1;
    const std::size_t limited = own > 0 && draw.wants(parent_limit, 1) ? own - draw.below(own + 1) : own;
    std::uint64_t of_the_job = take_some(draw, left, 2);
    machine.cgroups[own].use = draw_use(draw, of_the_job, cgroup_cache);
    if (limited < own && draw.wants(sibling_usage, 2))
        machine.cgroups[limited].use.anonymous = take_some(draw, left, 4);
    left += of_the_job;
    if (!has_a_limit) return;

    const auto set_limit = [&](std::size_t level) {
        const std::uint64_t limit = draw_limit(draw, machine, level, left);
        ControlGroup& cgroup = machine.cgroups[level];
        cgroup.limit = limit;
        if (machine.hierarchy != Hierarchy::v2 || !draw.wants(memory_high, 4)) return;
        cgroup.high = draw.wants(high_above_max, 3) ? 2 * limit : limit;
        if (cgroup.high == limit) cgroup.limit = draw.one_in(2) ? std::optional(2 * limit) : std::nullopt;
    };
    set_limit(limited);
    const std::uint64_t of_siblings = machine.cgroups[limited].use.anonymous;
    if (limited < own && of_siblings > gibibyte && draw.wants(tighter_parent, 1)) {
        machine.cgroups[own].limit = machine.cgroups[limited].least_limit().value() - gibibyte;
    } else if (limited < own && draw.one_in(3)) {
        set_limit(own);
    }
}

void draw_what_is_taken(Draw& draw, Graphics& gpu) {
    gpu.has_a_reserve = gpu.card <= CardModel::rtx5090 && draw.wants(Feature::driver_reserve, 2);
    std::uint64_t memory = gpu.usable_memory();
    if (!draw.wants(Feature::busy_gpu, 2)) return;
    gpu.taken = draw.wants(Feature::full_gpu, 4) ? memory : take_some(draw, memory, 1);
}

void draw_gpus(Draw& draw, PhysicalMachine& machine) {
    using enum Feature;
    const auto geforce = [&draw] {
        return draw.one_of({CardModel::rtx4090, CardModel::rtx3060, CardModel::rtx3090, CardModel::rtx5090});
    };
    machine.gpu.card = geforce();
    if (draw.wants(two_cards, 3)) {
        machine.second_gpu = Graphics{geforce()};
        if (!draw.allows(faster_second) && machine.is_second_the_faster()) std::swap(machine.gpu, *machine.second_gpu);
        draw_what_is_taken(draw, *machine.second_gpu);
        machine.in_bus_order = draw.wants(bus_order, 3);
    } else if (draw.wants(integrated_gpu, 5)) {
        machine.gpu.card = draw.wants(jetson, 3) ? CardModel::orin : CardModel::gb10;
    } else if (draw.wants(mig_slice, 5)) {
        machine.gpu = {.card = CardModel::h100, .mig = draw.wants(hidden_parent, 2) ? Mig::hidden_parent : Mig::on};
    } else if (draw.wants(gpu_numa_node, 6)) {
        machine.gpu.card = CardModel::gh200;
    }
    draw_what_is_taken(draw, machine.gpu);

    const std::uint64_t odds = machine.second_gpu ? 3 : 8;
    if (draw.wants(visible_by_index, odds)) {
        machine.visibility = Visibility::index;
    } else if (draw.wants(visible_by_uuid, odds)) {
        machine.visibility = Visibility::uuid;
    }
    if (machine.visibility != Visibility::all) machine.visible_gpu = draw.below(machine.gpus().size());
    if (machine.visibility == Visibility::all && machine.second_gpu && draw.wants(visible_reversed, 3))
        machine.visibility = Visibility::reversed;
    if (machine.visibility == Visibility::all && draw.wants(no_visible_gpu, 12)) machine.visibility = Visibility::none;
}

void draw_nodes(Draw& draw, PhysicalMachine& machine) {
    using enum Feature;
    if (machine.gpu.is_integrated()) return;
    if (draw.wants(cpuless_node, 10)) machine.cpuless_memory = 64 * gibibyte;
    machine.has_two_nodes = draw.wants(two_nodes, 3);
    if (!machine.has_two_nodes) return;
    if (draw.wants(cpuset, 3)) {
        machine.confinement = Confinement::cpuset;
    } else if (draw.wants(memory_policy, 2)) {
        machine.confinement = Confinement::policy;
    } else if (draw.wants(preferred_node, 2)) {
        machine.confinement = Confinement::preference;
    }
    if (machine.confinement != Confinement::none) machine.own_node = draw.below(2);
}

}  // namespace

PhysicalMachine draw_machine(Draw& draw) {
    using enum Feature;
    PhysicalMachine machine{.memory = gibibyte * draw.one_of<std::uint64_t>({64, 16, 32, 128, 256, 1024})};
    std::uint64_t left = machine.memory - gibibyte;
    machine.others = draw_use(draw, left, page_cache);
    if (draw.wants(zfs_arc, 8)) machine.zfs_arc = take_some(draw, left, 2);
    if (draw.wants(swap, 3)) machine.swap = gibibyte * draw.one_of<std::uint64_t>({8, 2, 32});
    draw_cgroups(draw, machine, left);
    draw_gpus(draw, machine);
    draw_nodes(draw, machine);

    machine.strict_overcommit = draw.wants(strict_overcommit, 6) && machine.committed() < machine.commit_limit();
    std::uint64_t uncommitted =
        machine.strict_overcommit ? machine.commit_limit() - machine.committed() : machine.memory;
    if (draw.one_in(2)) machine.untouched = take_some(draw, uncommitted, 2);
    if (draw.wants(address_limit, 10)) machine.address_limit = machine.memory / 2;
    if (draw.wants(memlock_limit, 4)) machine.memlock_limit = draw.one_of({8 * mebibyte, mebibyte / 16});
    if (draw.wants(small_shm, 4)) machine.shm_size = 64 * mebibyte;
    if (machine.gpu.card <= CardModel::rtx5090 && draw.wants(wsl, 6))
        machine.kernel = draw.wants(custom_kernel, 2) ? Kernel::custom_wsl : Kernel::wsl;
    return machine;
}

}  // namespace loadproof::cases
