#include "case/machine.hpp"

#include <algorithm>
#include <utility>

namespace loadproof::cases {

MemoryUse& MemoryUse::operator+=(const MemoryUse& other) {
    anonymous += other.anonymous;
    shmem += other.shmem;
    inactive_file += other.inactive_file;
    active_file += other.active_file;
    locked_file += other.locked_file;
    return *this;
}

std::optional<std::uint64_t> ControlGroup::least_limit() const {
    if (limit && high) return std::min(limit, high);
    return limit ? limit : high;
}

const CardSheet& Graphics::sheet() const {
    static constexpr auto sheets = std::to_array<CardSheet>({
        {"NVIDIA GeForce RTX 3060", 12'288 * mebibyte, 8, 6, 28},
        {"NVIDIA GeForce RTX 3090", 24'576 * mebibyte, 8, 6, 82},
        {"NVIDIA GeForce RTX 4090", 24'564 * mebibyte, 8, 9, 128},
        {"NVIDIA GeForce RTX 5090", 32'607 * mebibyte, 12, 0, 170},
        {"NVIDIA H100 80GB HBM3", 81'559 * mebibyte, 9, 0, 132},
        {"NVIDIA GH200 480GB", 95 * gibibyte, 9, 0, 132},
        {"NVIDIA GB10", 0, 12, 1, 48},
        {"Orin (nvgpu)", 0, 8, 7, 16},
    });
    return sheets.at(std::to_underlying(card));
}

MemoryUse PhysicalMachine::use_of_cgroup(std::size_t level) const {
    MemoryUse sum;
    for (; level < cgroups.size(); ++level) sum += cgroups[level].use;
    return sum;
}

MemoryUse PhysicalMachine::use() const { return use_of_cgroup(0) += others; }

// The kernel fills the first node first. So two nodes are as large as each other, but seldom as free.
std::vector<NumaNode> PhysicalMachine::nodes() const {
    MemoryUse left = use();
    left.anonymous += zfs_arc;
    std::vector<NumaNode> all(has_two_nodes ? 2 : 1);
    for (NumaNode& node : all) {
        node.total = memory / all.size();
        for (const auto kind : {&MemoryUse::anonymous, &MemoryUse::shmem, &MemoryUse::locked_file,
                                &MemoryUse::inactive_file, &MemoryUse::active_file}) {
            node.use.*kind = std::min(left.*kind, node.free());
            left.*kind -= node.use.*kind;
        }
    }
    if (cpuless_memory > 0) all.push_back({NumaNode::Kind::without_cpus, cpuless_memory});
    if (gpu.card == CardModel::gh200)
        all.push_back({NumaNode::Kind::of_a_gpu, gpu.own_memory(), {.anonymous = gpu.taken}});
    return all;
}

NumaNode PhysicalMachine::all_nodes() const {
    NumaNode sum;
    for (const NumaNode& node : nodes()) {
        sum.total += node.total;
        sum.use += node.use;
    }
    return sum;
}

std::vector<Graphics> PhysicalMachine::gpus() const {
    return second_gpu ? std::vector{gpu, *second_gpu} : std::vector{gpu};
}

std::uint64_t PhysicalMachine::cuda_number_of(std::uint64_t place_on_the_bus) const {
    return is_second_the_faster() && !in_bus_order ? 1 - place_on_the_bus : place_on_the_bus;
}

std::optional<std::uint64_t> PhysicalMachine::place_of_device_zero() const {
    if (visibility == Visibility::none) return std::nullopt;
    if (visibility == Visibility::index || visibility == Visibility::uuid) return visible_gpu;
    // With two GPUs at most, the numbering is its own inverse.
    return cuda_number_of(visibility == Visibility::reversed ? 1 : 0);
}

std::optional<Graphics> PhysicalMachine::device_zero() const {
    return place_of_device_zero().transform([this](std::uint64_t place) { return gpus().at(place); });
}

}  // namespace loadproof::cases
