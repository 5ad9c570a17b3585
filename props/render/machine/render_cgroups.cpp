// The files are those of the kernel's Documentation/admin-guide/cgroup-v2.rst, and cgroup-v1/memory.rst.
#include <fmt/core.h>

#include "render/machine/machine_files.hpp"

namespace loadproof::cases {
namespace {

constexpr std::uint64_t unlimited_in_v1 = 9'223'372'036'854'771'712;
constexpr auto cgroup_names = std::to_array<std::string_view>({"jobs.slice", "job_4749", "step_0", "task_0"});

class CgroupWriter {
public:
    CgroupWriter(Image& image, const PhysicalMachine& machine) : image_(&image), machine_(&machine) {}

    std::string write() {
        const std::vector<ControlGroup>& cgroups = machine_->cgroups;
        const bool shows_the_root = machine_->sees_the_root || cgroups.empty();
        if (shows_the_root) {
            write_cpu_files(cgroups.empty() ? allowed_nodes_of(*machine_) : online_nodes_of(*machine_));
            if (is_v1()) write_v1({.use = machine_->others}, machine_->use());
        }
        for (std::size_t level = 0; level < cgroups.size(); ++level) {
            if (shows_the_root || level > 0) path_ += fmt::format("/{}", cgroup_names.at(level));
            if (machine_->has_colons && level + 1 == cgroups.size()) path_ += ":cri-containerd:5f1c";
            write_cpu_files(allowed_nodes_of(*machine_));
            is_v1() ? write_v1(cgroups[level], machine_->use_of_cgroup(level))
                    : write_v2(cgroups[level], machine_->use_of_cgroup(level));
        }
        // A container of v2 has a namespace that hides the way to it. One of v1 is told the whole path.
        const std::string hidden = shows_the_root || !is_v1() ? "" : "/kubepods/pod1";
        write_membership(or_the_root(hidden + path_));
        return mounts(or_the_root(hidden));
    }

private:
    [[nodiscard]] bool is_v1() const { return machine_->hierarchy != Hierarchy::v2; }
    static std::string or_the_root(const std::string& path) { return path.empty() ? "/" : path; }

    // In v1 each controller has a tree of its own.
    template <class Value>
    void add(std::string_view name, const Value& value) {
        const std::string tree = is_v1() ? fmt::format("/{}", name.substr(0, name.find('.'))) : "";
        image_->add(fmt::format("sys/fs/cgroup{}{}/{}", tree, path_, name),
                    Node::with_text(fmt::format("{}\n", value)));
    }

    void write_cpu_files(const std::string& nodes) {
        add(is_v1() ? "cpuset.effective_mems" : "cpuset.mems.effective", nodes);
        add(is_v1() ? "cpuset.effective_cpus" : "cpuset.cpus.effective", machine_->has_two_nodes ? "0-31" : "0-15");
        add("cpuset.mems", is_v1() || machine_->confinement == Confinement::cpuset ? nodes : "");
        if (is_v1()) {
            add("cpu.cfs_quota_us", -1);
            add("cpu.cfs_period_us", 100'000);
            return;
        }
        add("cgroup.controllers", "cpuset cpu io memory pids");
        add("cgroup.subtree_control", "cpuset cpu memory");
    }

    void write_v2(const ControlGroup& cgroup, const MemoryUse& use) {
        const auto or_max = [](std::optional<std::uint64_t> limit) { return limit ? std::to_string(*limit) : "max"; };
        add("cpu.max", "max 100000");
        add("memory.max", or_max(cgroup.limit));
        add("memory.high", or_max(cgroup.high));
        add("memory.swap.max", "max");
        for (const char* name : {"memory.current", "memory.peak"}) add(name, use.all());
        for (const char* name : {"memory.min", "memory.low", "memory.swap.current"}) add(name, 0);
        add("memory.events", "low 0\nhigh 0\nmax 0\noom 0\noom_kill 0");
        add("memory.stat",
            fmt::format("anon {0}\nfile {1}\nkernel 0\nshmem {2}\nfile_mapped 0\nfile_dirty 0\n"
                        "file_writeback 0\ninactive_anon {2}\nactive_anon {0}\ninactive_file {3}\n"
                        "active_file {4}\nunevictable {5}\nslab_reclaimable 0\nslab_unreclaimable 0\nslab 0",
                        use.anonymous, use.cached(), use.shmem, use.inactive_file, use.active_file, use.locked_file));
    }

    static std::string v1_statistics(std::string_view prefix, const MemoryUse& use) {
        return fmt::format(
            "{0}cache {1}\n{0}rss {2}\n{0}shmem {3}\n{0}mapped_file 0\n{0}dirty 0\n{0}swap 0\n{0}inactive_anon {3}\n"
            "{0}active_anon {2}\n{0}inactive_file {4}\n{0}active_file {5}\n{0}unevictable {6}",
            prefix, use.cached(), use.anonymous, use.shmem, use.inactive_file, use.active_file, use.locked_file);
    }

    void write_v1(const ControlGroup& cgroup, const MemoryUse& use) {
        const std::uint64_t limit = cgroup.limit.value_or(unlimited_in_v1);
        least_limit_ = std::min(least_limit_, limit);
        add("memory.limit_in_bytes", limit);
        for (const char* name : {"memory.soft_limit_in_bytes", "memory.memsw.limit_in_bytes"})
            add(name, unlimited_in_v1);
        for (const char* name : {"memory.usage_in_bytes", "memory.max_usage_in_bytes", "memory.memsw.usage_in_bytes"})
            add(name, use.all());
        add("memory.use_hierarchy", 1);
        add("memory.swappiness", 60);
        add("memory.stat",
            fmt::format("{}\nhierarchical_memory_limit {}\nhierarchical_memsw_limit {}\n{}",
                        v1_statistics("", cgroup.use), least_limit_, unlimited_in_v1, v1_statistics("total_", use)));
    }

    void write_membership(const std::string& path) {
        std::string lines = is_v1() ? fmt::format("5:memory:{0}\n4:cpuset:{0}\n3:cpu:{0}\n", path) : "";
        if (machine_->hierarchy != Hierarchy::v1) lines += fmt::format("0::{}\n", is_v1() ? "/" : path);
        image_->add("proc/self/cgroup", Node::with_text(lines));
        image_->add("proc/self/cpuset", Node::with_text(path + '\n'));
        const auto number = [this](int in_v1) { return is_v1() ? in_v1 : 0; };
        image_->add("proc/cgroups", Node::with_text(fmt::format("#subsys_name\thierarchy\tnum_cgroups\tenabled\n"
                                                                "cpuset\t{}\t9\t1\ncpu\t{}\t9\t1\nmemory\t{}\t9\t1\n",
                                                                number(4), number(3), number(5))));
    }

    std::string mounts(const std::string& root) {
        if (!is_v1()) return "30 24 0:26 / /sys/fs/cgroup rw,relatime - cgroup2 cgroup2 rw,nsdelegate\n";
        std::string lines = "30 24 0:26 / /sys/fs/cgroup ro,relatime - tmpfs tmpfs ro,mode=755\n";
        if (machine_->hierarchy == Hierarchy::hybrid) {
            image_->add("sys/fs/cgroup/unified/cgroup.controllers", Node::with_text("\n"));
            lines += "31 30 0:27 / /sys/fs/cgroup/unified rw,relatime - cgroup2 cgroup2 rw,nsdelegate\n";
        }
        for (int number = 32; const char* controller : {"cpu", "cpuset", "memory"})
            lines += fmt::format("{0} 30 0:{0} {1} /sys/fs/cgroup/{2} rw,relatime - cgroup cgroup rw,{2}\n", number++,
                                 root, controller);
        return lines;
    }

    Image* image_;
    const PhysicalMachine* machine_;
    std::string path_;  // From the top of the mount to the cgroup that is being written.
    std::uint64_t least_limit_ = unlimited_in_v1;
};

}  // namespace

std::string add_cgroups(Image& image, const PhysicalMachine& machine) { return CgroupWriter(image, machine).write(); }

}  // namespace loadproof::cases
