// The formats are those of proc(5), and of the kernel's Documentation/ABI/stable/sysfs-devices-node.
#include <fmt/core.h>

#include "case/paths.hpp"
#include "render/machine/machine_files.hpp"

namespace loadproof::cases {
namespace {

using Figures = std::vector<std::pair<std::string_view, std::uint64_t>>;

std::string in_kibibytes(std::string_view prefix, const Figures& figures) {
    std::string text;
    for (const auto& [name, bytes] : figures)
        text += fmt::format("{}{:<15} {:>8} kB\n", prefix, fmt::format("{}:", name), bytes / 1024);
    return text;
}

// The kernel keeps tmpfs on its lists of anonymous pages. ZFS's cache is on none.
Figures page_lists_of(const MemoryUse& use) {
    return {{"Active", use.anonymous + use.active_file},
            {"Inactive", use.shmem + use.inactive_file},
            {"Active(anon)", use.anonymous},
            {"Inactive(anon)", use.shmem},
            {"Active(file)", use.active_file},
            {"Inactive(file)", use.inactive_file},
            {"Unevictable", use.locked_file},
            {"Mlocked", use.locked_file}};
}

Figures kinds_of_pages_in(const MemoryUse& use) {
    return {{"Dirty", 0},        {"Writeback", 0}, {"AnonPages", use.anonymous}, {"Mapped", 0},    {"Shmem", use.shmem},
            {"KReclaimable", 0}, {"Slab", 0},      {"SReclaimable", 0},          {"SUnreclaim", 0}};
}

void add_nodes(Image& image, const PhysicalMachine& machine) {
    const auto add = [&image](const std::string& path, const std::string& text) {
        image.add("sys/devices/system/node/" + path, Node::with_text(text));
    };
    for (const char* name : {"online", "possible", "has_memory", "has_normal_memory"})
        add(name, online_nodes_of(machine) + '\n');
    add("has_cpu", machine.has_two_nodes ? "0-1\n" : "0\n");
    const std::vector<NumaNode> nodes = machine.nodes();
    for (std::size_t number = 0; number < nodes.size(); ++number) {
        const NumaNode& node = nodes[number];
        const std::string folder = fmt::format("node{}/", number);
        const std::string prefix = fmt::format("Node {} ", number);
        add(folder + "meminfo",
            in_kibibytes(prefix, {{"MemTotal", node.total}, {"MemFree", node.free()}, {"MemUsed", node.use.all()}}) +
                in_kibibytes(prefix, page_lists_of(node.use)) +
                in_kibibytes(prefix, {{"FilePages", node.use.cached()}}) +
                in_kibibytes(prefix, kinds_of_pages_in(node.use)));
        const bool has_cpus = node.kind == NumaNode::Kind::with_cpus;
        add(folder + "cpulist", has_cpus ? fmt::format("{}-{}\n", 16 * number, (16 * number) + 15) : "\n");
        add(folder + "cpumap", fmt::format("{:08x}\n", has_cpus ? 0xffffU << (16 * number) : 0));
        std::string distances;
        for (std::size_t other = 0; other < nodes.size(); ++other) distances += other == number ? " 10" : " 21";
        add(folder + "distance", distances.substr(1) + '\n');
    }
}

std::string limits_of(const PhysicalMachine& machine) {
    const auto line = [](std::string_view name, std::optional<std::uint64_t> limit, std::string_view unit = "bytes") {
        return fmt::format("{0:<25} {1:<20} {1:<20} {2:<10}\n", name, limit ? std::to_string(*limit) : "unlimited",
                           unit);
    };
    return fmt::format("{:<25} {:<20} {:<20} {:<10}\n", "Limit", "Soft Limit", "Hard Limit", "Units") +
           line("Max data size", {}) + line("Max stack size", 8 * mebibyte) + line("Max resident set", {}) +
           line("Max open files", 1024, "files") + line("Max locked memory", machine.memlock_limit) +
           line("Max address space", machine.address_limit);
}

// The same mounts, in the older form: SOURCE POINT TYPE OPTIONS.
std::string as_mounts(std::string_view mountinfo) {
    std::string mounts;
    for (const std::string_view line : steps_of(mountinfo.substr(0, mountinfo.size() - 1), '\n')) {
        const std::vector<std::string_view> fields = steps_of(line, ' ');
        mounts += fmt::format("{} {} {} {} 0 0\n", fields.at(8), fields.at(4), fields.at(7), fields.at(9));
    }
    return mounts;
}

std::string arcstats_of(const PhysicalMachine& machine) {
    std::string text = "9 1 0x01 4 1088 0 0\nname                            type data\n";
    for (const auto& [name, bytes] :
         Figures{{"c", machine.zfs_arc}, {"c_min", 0}, {"c_max", machine.memory}, {"size", machine.zfs_arc}})
        text += fmt::format("{:<31} 4    {}\n", name, bytes);
    return text;
}

}  // namespace

std::string meminfo_of(const PhysicalMachine& machine) {
    const NumaNode all = machine.all_nodes();
    const MemoryUse use = machine.use();
    return in_kibibytes("", {{"MemTotal", all.total},
                             {"MemFree", all.free()},
                             {"MemAvailable", all.free() + use.file()},
                             {"Buffers", 0},
                             {"Cached", use.cached()},
                             {"SwapCached", 0}}) +
           in_kibibytes("", page_lists_of(use)) +
           in_kibibytes("", {{"SwapTotal", machine.swap}, {"SwapFree", machine.swap}}) +
           in_kibibytes("", kinds_of_pages_in(use)) +
           in_kibibytes("", {{"CommitLimit", machine.commit_limit()}, {"Committed_AS", machine.committed()}}) +
           "HugePages_Total:       0\nHugePages_Free:        0\nHugePages_Rsvd:        0\nHugePages_Surp:        0\n" +
           in_kibibytes("", {{"Hugepagesize", 2 * mebibyte}, {"Hugetlb", 0}});
}

std::string online_nodes_of(const PhysicalMachine& machine) {
    const std::size_t count = machine.nodes().size();
    return count == 1 ? "0" : fmt::format("0-{}", count - 1);
}

std::string allowed_nodes_of(const PhysicalMachine& machine) {
    return machine.confinement == Confinement::cpuset ? std::to_string(machine.own_node) : online_nodes_of(machine);
}

Image render(const PhysicalMachine& machine, const Case& /*example*/) {
    Image image;
    const auto add = [&image](const std::string& path, const std::string& text) {
        image.add(path, Node::with_text(text));
    };
    add("proc/meminfo", meminfo_of(machine));
    add("proc/swaps", "Filename\tType\tSize\tUsed\tPriority\n" +
                          (machine.swap > 0 ? fmt::format("/swap.img\tfile\t{}\t0\t-2\n", machine.swap / 1024) : ""));
    add("proc/sys/vm/overcommit_memory", machine.strict_overcommit ? "2\n" : "0\n");
    add("proc/sys/vm/overcommit_ratio", "50\n");
    add("proc/sys/vm/overcommit_kbytes", "0\n");
    if (machine.zfs_arc > 0) add("proc/spl/kstat/zfs/arcstats", arcstats_of(machine));

    const std::string release = std::array{"6.8.0-60-generic", "6.6.87.2-microsoft-standard-WSL2", "6.6.87-custom"}.at(
        std::to_underlying(machine.kernel));
    add("proc/sys/kernel/osrelease", release + '\n');
    add("proc/version", fmt::format("Linux version {} (builder@localhost) #1 SMP\n", release));
    if (machine.kernel != Kernel::plain) add("dev/dxg", "");
    if (machine.gpu.card == CardModel::orin) add("etc/nv_tegra_release", "# R36 (release), REVISION: 4.3\n");
    if (!machine.cgroups.empty() && !machine.sees_the_root) add(".dockerenv", "");

    const std::string mountinfo = fmt::format(
        "22 1 259:2 / / rw,relatime - ext4 /dev/nvme0n1p2 rw\n"
        "23 22 0:21 / /proc rw,relatime - proc proc rw\n"
        "24 22 0:22 / /sys rw,relatime - sysfs sysfs rw\n"
        "25 22 0:23 / /dev/shm rw,relatime - tmpfs tmpfs rw,size={}k\n{}",
        machine.shm_size.value_or(machine.memory / 2) / 1024, add_cgroups(image, machine));
    add("proc/self/mountinfo", mountinfo);
    add("proc/self/mounts", as_mounts(mountinfo));
    add("proc/self/limits", limits_of(machine));

    add_nodes(image, machine);
    std::string policy = "default";
    if (machine.confinement == Confinement::policy) policy = fmt::format("bind:{}", machine.own_node);
    if (machine.confinement == Confinement::preference) policy = fmt::format("prefer:{}", machine.own_node);
    add("proc/self/numa_maps",
        fmt::format("55d0c0a00000 {} anon=1 dirty=1 N{}=1 kernelpagesize_kB=4\n", policy, machine.own_node));
    // A virtual host puts these lines into the process's real status.
    const std::uint64_t mask =
        machine.confinement == Confinement::cpuset ? 1U << machine.own_node : (1U << machine.nodes().size()) - 1;
    add("proc/self/status",
        fmt::format("Mems_allowed:\t{:08x}\nMems_allowed_list:\t{}\n", mask, allowed_nodes_of(machine)));
    return image;
}

}  // namespace loadproof::cases
