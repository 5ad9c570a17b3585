#include "machine/host_probe.hpp"

#include <fcntl.h>

#include <array>

#include "core/text.hpp"
#include "io/descriptor.hpp"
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
    const auto cgroup = membership ? memory_cgroup_in(*membership) : std::nullopt;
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

// On a GH200 or GB200, Linux lists each GPU's memory as a NUMA node with no CPU, and counts it as available.
Reading available_on_nodes_without_cpus(const ReadSystemFile& read) {
    const std::string root = "/sys/devices/system/node";
    const SystemText online = read(root + "/online");
    if (is_absent(online)) return 0_B;  // A kernel without NUMA, or a sandbox without /sys.
    const auto nodes = online ? numbers_in_ranges(*online) : std::nullopt;
    if (!nodes) return unreadable(root + "/online");
    if (nodes->size() == 1) return 0_B;

    Tally available;
    for (const std::uint64_t node : *nodes) {
        const std::string folder = fmt::format("{}/node{}", root, node);
        const SystemText cpus = read(folder + "/cpulist");
        if (!cpus) return unreadable(folder + "/cpulist");
        if (trimmed(*cpus).empty()) available += TRY(available_on_node(read, folder, node));
    }
    return available.bytes().value_or(no_limit);
}

}  // namespace

SystemText read_system_file(const std::string& path) {
    constexpr std::size_t most_bytes = std::size_t{256} << 20U;  // smaps lists a mapping for every bank.
    const Descriptor file(uninterrupted([&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); }));
    if (!file) return std::unexpected(errno);
    std::string text;
    std::array<char, 4096> chunk{};
    while (text.size() < most_bytes) {
        const ssize_t got = uninterrupted([&] { return ::read(file.number(), chunk.data(), chunk.size()); });
        if (got < 0) return std::unexpected(errno);
        if (got == 0) return text;
        text.append(chunk.data(), static_cast<std::size_t>(got));
    }
    return std::unexpected(EFBIG);
}

Reading host_free_memory(const ReadSystemFile& read) {
    const auto available = kib_field(read("/proc/meminfo").value_or(""), "MemAvailable");
    if (!available) return unreadable("MemAvailable in /proc/meminfo");
    const Bytes hosts_own = available->minus_or_zero(TRY(available_on_nodes_without_cpus(read)));
    return std::min(hosts_own, TRY(cgroup_headroom(read)));
}

bool is_wsl(const ReadSystemFile& read) {
    const std::string release = read("/proc/sys/kernel/osrelease").value_or("");
    // Nothing is read from the device: a path below it fails in one way if it exists, and in another if not.
    const SystemText below_gpu_device = read("/dev/dxg/.");
    return release.contains("microsoft") || release.contains("Microsoft") ||
           (!below_gpu_device && below_gpu_device.error() == ENOTDIR);
}

Host probe_host(const ReadSystemFile& read) {
    const Bytes page = Bytes::of(static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE))).value_or(64_KiB);
    const Reading free = host_free_memory(read);
    if (free) return {.free = *free, .page = page, .is_wsl = is_wsl(read)};
    return {.page = page, .is_wsl = is_wsl(read), .unknown_because = free.error()};
}

}  // namespace loadproof
