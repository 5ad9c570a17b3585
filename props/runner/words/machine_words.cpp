#include "core/size_text.hpp"
#include "core/text.hpp"
#include "runner/finding_words.hpp"

namespace loadproof::runner {
namespace {

using cases::PhysicalMachine;
using Clauses = std::vector<std::string>;

void add_size(Clauses& clauses, std::optional<std::uint64_t> bytes, std::string_view form) {
    if (bytes > 0U) clauses.push_back(fmt::format(fmt::runtime(form), in_binary_units(Bytes::of(*bytes).value())));
}

void add_use(Clauses& clauses, const cases::MemoryUse& use) {
    add_size(clauses, use.anonymous, "{} in use");
    add_size(clauses, use.file(), "{} of page cache");
    add_size(clauses, use.shmem, "{} in tmpfs");
    add_size(clauses, use.locked_file, "{} of locked files");
}

std::string line_of(std::string_view title, const Clauses& clauses) {
    return fmt::format("{}: {}", title, listed(clauses, clauses.size()));
}

std::string host_in_words(const PhysicalMachine& machine) {
    Clauses clauses;
    add_size(clauses, machine.memory, machine.has_two_nodes ? "{} on two NUMA nodes" : "{}");
    add_use(clauses, machine.use());
    add_size(clauses, machine.zfs_arc, "{} in ZFS's ARC");
    add_size(clauses, machine.swap, "{} of free swap");
    add_size(clauses, machine.cpuless_memory, "{} more on a node with no CPU");
    if (machine.confinement != cases::Confinement::none)
        clauses.push_back(
            fmt::format("{} node {}", machine.is_confined() ? "held to" : "preferring", machine.own_node));
    if (machine.strict_overcommit) {
        add_size(clauses, machine.commit_limit(), "CommitLimit {}");
        add_size(clauses, machine.committed(), "Committed_AS {}");
    }
    add_size(clauses, machine.address_limit, "ulimit -v {}");
    add_size(clauses, machine.memlock_limit, "ulimit -l {}");
    add_size(clauses, machine.shm_size, "/dev/shm {}");
    return line_of("host", clauses);
}

std::string cgroup_in_words(const PhysicalMachine& machine, std::size_t level) {
    const cases::ControlGroup& cgroup = machine.cgroups[level];
    Clauses clauses;
    add_size(clauses, cgroup.limit, "a limit of {}");
    add_size(clauses, cgroup.high, "memory.high {}");
    if (clauses.empty()) clauses.emplace_back("no limit");
    add_use(clauses, machine.use_of_cgroup(level));
    if (level == 0 && !machine.sees_the_root && machine.hierarchy != cases::Hierarchy::v2)
        clauses.emplace_back("mounted as the top, though /proc/self/cgroup has its whole path");
    const std::size_t up = machine.cgroups.size() - 1 - level;
    return line_of(up == 0 ? "its cgroup" : fmt::format("the cgroup {} up", counted(up, "level")), clauses);
}

std::string gpu_in_words(const PhysicalMachine& machine, std::size_t place) {
    const cases::Graphics gpu = machine.gpus()[place];
    Clauses clauses{std::string(gpu.sheet().name)};
    add_size(clauses, gpu.own_memory(), gpu.mig == cases::Mig::off ? "{}" : "a slice of {}");
    add_size(clauses, gpu.taken, "{} in use");
    if (machine.second_gpu && machine.place_of_device_zero() == place) clauses.emplace_back("CUDA's device 0");
    return line_of(machine.second_gpu ? fmt::format("NVML's GPU {}", place) : "GPU", clauses);
}

}  // namespace

std::vector<std::string> machine_in_words(const PhysicalMachine& machine) {
    std::vector lines{host_in_words(machine)};
    for (std::size_t level = 0; level < machine.cgroups.size(); ++level)
        lines.push_back(cgroup_in_words(machine, level));
    for (std::size_t place = 0; place < machine.gpus().size(); ++place) lines.push_back(gpu_in_words(machine, place));
    return lines;
}

}  // namespace loadproof::runner
