#include "core/text.hpp"
#include "machine/proc_text.hpp"
#include "subjects/planted/planted.hpp"

namespace loadproof::subjects {
namespace {

// The reference, to which the files that have one of these words in their paths are absent.
Parts never_reading(std::string_view words) {
    return {.read_host = [words](const ReadSystemFile& read) {
        return probe_host(
            [&](const std::string& path) { return contains_any(path, words) ? std::unexpected(ENOENT) : read(path); });
    }};
}

// The reference, which reads the figure on one line of a file where it should read that on another.
Parts mistaking(std::string_view file, std::string_view wanted, std::string_view taken) {
    return {.read_host = [=](const ReadSystemFile& read) {
        return probe_host([&](const std::string& path) {
            SystemText text = read(path);
            if (!text || !path.ends_with(file) || !text->contains(wanted)) return text;
            text->replace(text->find(wanted), wanted.size(), "\nunread ");
            text->replace(text->find(taken), taken.size(), wanted);
            return text;
        });
    }};
}

Parts editing_the_host(void (*edit)(Host&, const std::string& meminfo)) {
    return {.read_host = [edit](const ReadSystemFile& read) {
        Host host = probe_host(read);
        edit(host, read("/proc/meminfo").value());
        return host;
    }};
}

}  // namespace

std::vector<PlantedBug> planted_machine_bugs() {
    return {
        {"ignores_cgroups", "reads no cgroup", never_reading("/proc/self/cgroup")},
        {"ignores_memory_high", "takes only memory.max for a limit", never_reading("memory.high")},
        {"ignores_numa_nodes", "takes every NUMA node's memory for its own", never_reading("/sys/devices")},
        {"ignores_memory_policy", "misses numactl --membind", never_reading("numa_maps")},
        {"ignores_overcommit", "misses that overcommit is strict", never_reading("overcommit")},
        {"ignores_ulimit", "misses ulimit -v", never_reading("/proc/self/limits")},
        {"memfree_is_free", "takes the page cache for memory in use",
         mistaking("/proc/meminfo", "\nMemAvailable:", "\nMemFree:")},
        {"cgroup_cache_is_used", "takes a cgroup's page cache for memory in use",
         mistaking("memory.stat", "\ninactive_file ", "\nunevictable ")},
        {"tmpfs_gives_way", "takes a cgroup's tmpfs for cache",
         mistaking("memory.stat", "\ninactive_file ", "\nfile ")},
        {"swap_is_room", "adds free swap to the free memory",
         editing_the_host([](Host& host, const std::string& meminfo) {
             host.free = (*host.free + *kib_field(meminfo, "SwapFree")).bytes();
         })},
        {"total_is_memtotal", "takes all of MemTotal for a container's",
         editing_the_host([](Host& host, const std::string& meminfo) { host.total = kib_field(meminfo, "MemTotal"); })},
    };
}

}  // namespace loadproof::subjects
