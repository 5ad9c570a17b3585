#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

// Readers for the kernel's text files. Each gives null for what it cannot be sure of, and never a guess.
namespace loadproof {

// "MemAvailable:   123 kB", as in meminfo, status and smaps.
[[nodiscard]] std::optional<Bytes> kib_field(std::string_view text, std::string_view name);

// "inactive_file 123", as in memory.stat. A figure of 2^53 or more comes as the largest Bytes.
[[nodiscard]] std::optional<Bytes> stat_field(std::string_view text, std::string_view name);

// A file of one number, such as memory.max. "max", and v1's huge stand-in for it, come as the largest Bytes.
[[nodiscard]] std::optional<Bytes> cgroup_figure(std::string_view text);

// "0-2,5", as the kernel lists NUMA nodes.
[[nodiscard]] std::optional<std::vector<std::uint64_t>> numbers_in_ranges(std::string_view text);

inline constexpr Bytes no_limit = 9'007'199'254'740'991_B;

// The soft limit in "Max address space   1024   2048   bytes", as in /proc/self/limits. "unlimited" is no_limit.
[[nodiscard]] std::optional<Bytes> resource_limit(std::string_view text, std::string_view name);

struct Membership {
    std::string_view controller;
    bool is_v1 = false;
    std::string path;  // Empty where the process has no cgroup of that controller.
};

// From /proc/self/cgroup.
[[nodiscard]] std::optional<Membership> membership_in(std::string_view text, std::string_view controller = "memory");

// From /proc/self/mountinfo: the cgroup's folder and each of its ancestors' that can be seen, innermost first.
[[nodiscard]] std::vector<std::string> cgroup_folders(std::string_view mountinfo, const Membership& cgroup);

}  // namespace loadproof
