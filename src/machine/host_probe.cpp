#include "machine/host_probe.hpp"

#include "core/text.hpp"
#include "machine/proc_text.hpp"

namespace loadproof {
namespace {

using Reading = std::expected<Bytes, std::string>;

std::unexpected<std::string> unreadable(std::string_view path) {
    return std::unexpected(fmt::format("{} could not be read or understood", path));
}

bool is_absent(const SystemText& text) { return !text && text.error() == ENOENT; }

// One cgroup's folder.
class Cgroup {
public:
    Cgroup(const ReadSystemFile& read, std::string folder, bool is_v1)
        : read_(&read), folder_(std::move(folder)), is_v1_(is_v1) {}

    [[nodiscard]] Reading headroom() const {
        const SystemText stat = (*read_)(folder_ + "/memory.stat");
        const auto stated = [&stat](std::string_view name) { return stat_field(stat.value_or(""), name); };

        // Past memory.high a process with no swap stalls for good. v1 also tells the limits of ancestors out of sight.
        const Bytes own_limit = TRY(limit(is_v1_ ? "memory.limit_in_bytes" : "memory.max"));
        const Bytes other_limit =
            is_v1_ ? stated("hierarchical_memory_limit").value_or(no_limit) : TRY(limit("memory.high"));
        const Bytes least_limit = std::min(own_limit, other_limit);
        if (least_limit == no_limit) return no_limit;

        const Bytes usage = TRY(figure(is_v1_ ? "memory.usage_in_bytes" : "memory.current"));
        const auto active = stated(is_v1_ ? "total_active_file" : "active_file");
        const auto inactive = stated(is_v1_ ? "total_inactive_file" : "inactive_file");
        if (!active || !inactive) return unreadable(folder_ + "/memory.stat");

        // Clean page cache gives way when memory is asked for.
        const Bytes dirty = stated(is_v1_ ? "total_dirty" : "file_dirty").value_or(0_B);
        const Bytes reclaimable = (*active + *inactive).bytes().value_or(0_B).minus_or_zero(dirty);
        return least_limit.minus_or_zero(usage.minus_or_zero(reclaimable));
    }

private:
    [[nodiscard]] Reading figure(std::string_view file) const {
        const std::string path = fmt::format("{}/{}", folder_, file);
        if (const auto bytes = cgroup_figure((*read_)(path).value_or(""))) return *bytes;
        return unreadable(path);
    }

    // The root has no limit files, and nor has a cgroup whose controller is off.
    [[nodiscard]] Reading limit(std::string_view file) const {
        return is_absent((*read_)(fmt::format("{}/{}", folder_, file))) ? no_limit : figure(file);
    }

    const ReadSystemFile* read_;
    std::string folder_;
    bool is_v1_;
};

Reading cgroup_headroom(const ReadSystemFile& read) {
    const SystemText membership = read("/proc/self/cgroup");
    if (is_absent(membership)) return no_limit;  // A kernel without cgroups.
    const auto cgroup = membership ? membership_in(*membership) : std::nullopt;
    if (!cgroup) return unreadable("/proc/self/cgroup");
    if (cgroup->path.empty()) return no_limit;

    const std::vector<std::string> folders = cgroup_folders(read("/proc/self/mountinfo").value_or(""), *cgroup);
    if (folders.empty())
        return std::unexpected("this process's memory cgroup is not mounted, so its limit cannot be seen");
    Bytes least = no_limit;
    for (const std::string& folder : folders)
        least = std::min(least, TRY(Cgroup(read, folder, cgroup->is_v1).headroom()));
    return least;
}

// All that MemAvailable may count of one NUMA node.
Reading available_on_node(const ReadSystemFile& read, const std::string& folder, std::uint64_t node) {
    const std::string meminfo = read(folder + "/meminfo").value_or("");
    const auto field = [&](std::string_view name) { return kib_field(meminfo, fmt::format("Node {} {}", node, name)); };
    const auto free = field("MemFree");
    if (!free) return unreadable(folder + "/meminfo");
    Tally available = *free;
    for (const std::string_view name : {"Active(file)", "Inactive(file)"}) available += field(name).value_or(0_B);
    available += std::max(field("KReclaimable"), field("SReclaimable")).value_or(0_B);
    return available.bytes().value_or(no_limit);
}

using Nodes = std::vector<std::uint64_t>;

// Null where no cpuset is seen. The innermost one has already been narrowed by its ancestors.
std::expected<std::optional<Nodes>, std::string> nodes_of_the_cpuset(const ReadSystemFile& read) {
    const auto cpuset = membership_in(read("/proc/self/cgroup").value_or(""), "cpuset");
    if (!cpuset || cpuset->path.empty()) return std::nullopt;
    for (const std::string& folder : cgroup_folders(read("/proc/self/mountinfo").value_or(""), *cpuset)) {
        const std::string path = folder + (cpuset->is_v1 ? "/cpuset.effective_mems" : "/cpuset.mems.effective");
        SystemText text = read(path);
        if (is_absent(text) && cpuset->is_v1) text = read(folder + "/cpuset.mems");
        if (is_absent(text)) continue;
        if (auto nodes = numbers_in_ranges(text.value_or(""))) return nodes;
        return unreadable(path);
    }
    return std::nullopt;
}

// MemAvailable is of all NUMA nodes. A cpuset may allow only some, and on a GH200 or GB200 a node with no CPU is a GPU.
Reading available_on_own_nodes(const ReadSystemFile& read, Bytes on_all) {
    const std::string root = "/sys/devices/system/node";
    const SystemText online = read(root + "/online");
    if (is_absent(online)) return on_all;  // A kernel without NUMA, or a sandbox without /sys.
    const auto nodes = online ? numbers_in_ranges(*online) : std::nullopt;
    if (!nodes) return unreadable(root + "/online");
    if (nodes->size() == 1) return on_all;

    const Nodes allowed = TRY(nodes_of_the_cpuset(read)).value_or(*nodes);
    const bool is_confined = !std::ranges::includes(allowed, *nodes);
    Tally on_gpus;
    Tally on_allowed;
    for (const std::uint64_t node : *nodes) {
        const std::string folder = fmt::format("{}/node{}", root, node);
        const SystemText cpus = read(folder + "/cpulist");
        if (!cpus) return unreadable(folder + "/cpulist");
        if (trimmed(*cpus).empty()) {
            on_gpus += TRY(available_on_node(read, folder, node));
        } else if (is_confined && std::ranges::binary_search(allowed, node)) {
            on_allowed += TRY(available_on_node(read, folder, node));
        }
    }
    const Bytes hosts_own = on_all.minus_or_zero(on_gpus.bytes().value_or(no_limit));
    return is_confined ? std::min(hosts_own, on_allowed.bytes().value_or(no_limit)) : hosts_own;
}

// In mode 2 the kernel refuses private memory past CommitLimit, less what it keeps back for root and for a rescue.
Reading left_to_commit(const ReadSystemFile& read, std::string_view meminfo) {
    constexpr Bytes kept_back = 136_MiB;
    const std::string path = "/proc/sys/vm/overcommit_memory";
    const SystemText mode = read(path);
    if (is_absent(mode) || mode == "0\n" || mode == "1\n") return no_limit;
    if (mode != "2\n") return unreadable(path);
    const auto limit = kib_field(meminfo, "CommitLimit");
    const auto committed = kib_field(meminfo, "Committed_AS");
    if (!limit || !committed) return unreadable("CommitLimit or Committed_AS in /proc/meminfo");
    return limit->minus_or_zero(*committed).minus_or_zero(kept_back);
}

// An engine that is started from here inherits it.
Reading limit_of_this_process(const ReadSystemFile& read, std::string_view name) {
    const SystemText limits = read("/proc/self/limits");
    if (is_absent(limits)) return no_limit;
    if (const auto limit = resource_limit(limits.value_or(""), name)) return *limit;
    return unreadable("/proc/self/limits");
}

constexpr std::string_view address_limit = "Max address space";

}  // namespace

Reading host_free_memory(const ReadSystemFile& read) {
    const std::string meminfo = read("/proc/meminfo").value_or("");
    const auto available = kib_field(meminfo, "MemAvailable");
    if (!available) return unreadable("MemAvailable in /proc/meminfo");
    Bytes least = no_limit;
    for (const Reading& bound :
         {available_on_own_nodes(read, *available), cgroup_headroom(read), left_to_commit(read, meminfo),
          limit_of_this_process(read, address_limit), limit_of_this_process(read, "Max data size")})
        least = std::min(least, TRY(bound));
    return least;
}

bool is_wsl(const ReadSystemFile& read) {
    const std::string release = read("/proc/sys/kernel/osrelease").value_or("");
    // Nothing is read from the device: a path below it fails in one way if it exists, and in another if not.
    const SystemText below_gpu_device = read("/dev/dxg/.");
    return release.contains("microsoft") || release.contains("Microsoft") ||
           (!below_gpu_device && below_gpu_device.error() == ENOTDIR);
}

Host probe_host(const ReadSystemFile& read) {
    const Reading free = host_free_memory(read);
    Host host{.page = page_size(), .is_wsl = is_wsl(read), .shared_memory = free_space_in("/dev/shm")};
    if (free) host.free = *free;
    if (!free) host.unknown_because = free.error();
    if (const Bytes limit = limit_of_this_process(read, address_limit).value_or(no_limit); limit < no_limit)
        host.addresses = limit;
    return host;
}

}  // namespace loadproof
