#include "host/answers.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mempolicy.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <array>
#include <fstream>

#include "host/filter.hpp"
#include "host/trapped_call.hpp"

namespace loadproof::virtual_host {
namespace {

class Answer {
public:
    Answer(HostFolder& folder, TrappedCall& call) : folder_(&folder), call_(&call) {}

    void give() {
        const int base = call_->int_argument(0);
        switch (call_->data().nr) {
#ifdef __x86_64__
            case SYS_open: open(0, AT_FDCWD, call_->int_argument(1)); break;
            case SYS_stat: stat(file_in(0), 1); break;
            case SYS_lstat: stat(file_in(0, AT_FDCWD, Links::kept), 1); break;
            case SYS_access: access(file_in(0), call_->int_argument(1)); break;
            case SYS_readlink: read_link(file_in(0, AT_FDCWD, Links::kept)); break;
#endif
            case SYS_openat: open(1, base, call_->int_argument(2)); break;
            case SYS_openat2: open(1, base, static_cast<int>(call_->word_in(2).value_or(0))); break;
            case SYS_newfstatat: stat(file_in(1, base, links_by_flags_in(3)), 2); break;
            case SYS_statx: statx(file_in(1, base, links_by_flags_in(2))); break;
            case SYS_faccessat:
            case SYS_faccessat2: access(file_in(1, base), call_->int_argument(2)); break;
            case SYS_readlinkat: read_link(file_in(1, base, Links::kept)); break;
            case SYS_chdir: change_folder(file_in(0)); break;
            case SYS_statfs: statfs(); break;
            case SYS_fstatfs:
                describe_its_file_system(folder_->file_meant_by(call_->process(), base, "", Links::kept));
                break;
            case SYS_sysinfo: sysinfo(); break;
            case SYS_uname: uname(); break;
            case SYS_getrlimit: limit(call_->int_argument(0), 1, false); break;
            case SYS_prlimit64: limit(call_->int_argument(1), 3, call_->argument(2) != 0); break;
            case SYS_get_mempolicy: memory_policy(); break;
            default: break;
        }
    }

private:
    using File = std::optional<std::string>;

    // With no path, a call is about a descriptor, which is already the right one.
    File file_in(std::size_t argument, int base = AT_FDCWD, Links links = Links::followed) {
        const std::optional<std::string> path = call_->path_in(argument);
        return path && !path->empty() ? folder_->file_meant_by(call_->process(), base, *path, links) : std::nullopt;
    }

    [[nodiscard]] Links links_by_flags_in(std::size_t argument) const {
        return (call_->int_argument(argument) & AT_SYMLINK_NOFOLLOW) == 0 ? Links::followed : Links::kept;
    }

    // Where the file is not there, this is the answer.
    bool is_there(const File& file) {
        if (!file) return false;
        if (::access(folder_->real_path_of(*file).c_str(), F_OK) == 0) return true;
        const int error = errno;
        folder_->note(*file + " (absent)");
        call_->fail(error);
        return false;
    }

    void open(std::size_t argument, int base, int flags) {
        const std::string path = call_->path_in(argument).value_or("");
        if (path.starts_with("/proc/") && path.ends_with("/status")) return open_status(path, flags);
        const File file = file_in(argument, base);
        if (!is_there(file)) return;
        if ((flags & O_ACCMODE) != O_RDONLY) return call_->fail(EACCES);
        folder_->note(*file);
        const Descriptor opened(
            ::open(folder_->real_path_of(*file).c_str(), O_RDONLY | O_CLOEXEC | (flags & O_DIRECTORY)));
        opened ? call_->hand_over(opened, (flags & O_CLOEXEC) != 0) : call_->fail(errno);
    }

    // It is the real one, but for the nodes that the process may use.
    void open_status(std::string path, int flags) {
        const std::string thread = "/proc/" + std::to_string(call_->process());
        if (path.starts_with("/proc/thread-self/")) path = thread + "/status";
        std::ifstream own(thread + "/status");
        for (std::string word; path.starts_with("/proc/self/") && own >> word;) {
            if (word == "Tgid:" && own >> word) path.replace(0, std::string_view("/proc/self").size(), "/proc/" + word);
        }
        std::ifstream real(path);
        std::string text;
        for (std::string line; std::getline(real, line);) {
            const std::string name = line.substr(0, line.find(':') + 1);
            const std::string made_up = name.starts_with("Mems") ? folder_->text_after("/proc/self/status", name) : "";
            text += (made_up.empty() ? line : name + made_up) + '\n';
        }
        if (!text.contains("Mems_allowed")) return;
        folder_->note("/proc/self/status");
        const Descriptor file(::memfd_create("status", MFD_CLOEXEC));
        const bool is_written = write_all(file.number(), text) && ::lseek(file.number(), 0, SEEK_SET) == 0;
        is_written ? call_->hand_over(file, (flags & O_CLOEXEC) != 0) : call_->fail(errno);
    }

    void stat(const File& file, std::size_t argument) {
        struct stat facts{};
        if (is_there(file) && ::stat(folder_->real_path_of(*file).c_str(), &facts) == 0)
            call_->succeed_with(argument, facts);
    }

    void statx(const File& file) {
        struct statx facts{};
        const auto mask = static_cast<unsigned>(call_->argument(3));
        if (is_there(file) && ::statx(AT_FDCWD, folder_->real_path_of(*file).c_str(), 0, mask, &facts) == 0)
            call_->succeed_with(4, facts);
    }

    void access(const File& file, int mode) {
        if (is_there(file)) (mode & W_OK) == 0 ? call_->succeed() : call_->fail(EACCES);
    }

    // No made-up file is a link, though the real /proc/mounts is.
    void read_link(const File& file) {
        if (is_there(file)) call_->fail(EINVAL);
    }

    // Nothing can change another process's working folder.
    void change_folder(const File& file) {
        if (is_there(file) && ::access(file->c_str(), F_OK) != 0)
            folder_->note_obstacle("it changed into the folder " + *file +
                                   ", which is only made up; name its files by their whole paths");
    }

    void statfs() {
        const std::string path = call_->path_in(0).value_or("");
        if (path != "/dev/shm" && path != "/dev/shm/") return describe_its_file_system(file_in(0));
        folder_->note("statfs(/dev/shm)");
        const std::uint64_t pages = folder_->number_after("/proc/self/mountinfo", "tmpfs rw,size=").value_or(0) / 4;
        struct statfs facts{};
        if (pages == 0 || ::statfs("/dev/shm", &facts) != 0) return;
        facts.f_bsize = facts.f_frsize = 4096;
        facts.f_blocks = pages;
        facts.f_bfree = facts.f_bavail = pages - std::min(pages, meminfo("Shmem:") / 4096);
        call_->succeed_with(1, facts);
    }

    // This is how runtimes tell the versions of cgroups apart.
    void describe_its_file_system(const File& file) {
        if (!is_there(file)) return;
        constexpr std::string_view top = "/sys/fs/cgroup";
        struct statfs facts{
            .f_type = file->starts_with("/proc") ? PROC_SUPER_MAGIC : SYSFS_MAGIC, .f_bsize = 4096, .f_namelen = 255};
        if (file->starts_with(top)) {
            const bool is_v2 = ::access(folder_->real_path_of("/sys/fs/cgroup/cgroup.controllers").c_str(), F_OK) == 0;
            facts.f_type = file->size() <= top.size() + 1 ? TMPFS_MAGIC : CGROUP_SUPER_MAGIC;
            if (is_v2 || file->starts_with("/sys/fs/cgroup/unified")) facts.f_type = CGROUP2_SUPER_MAGIC;
        }
        call_->succeed_with(1, facts);
    }

    [[nodiscard]] std::uint64_t meminfo(std::string_view name) const {
        return 1024 * folder_->number_after("/proc/meminfo", name).value_or(0);
    }

    void sysinfo() {
        folder_->note("sysinfo(2)");
        struct sysinfo facts{};
        ::sysinfo(&facts);
        facts.mem_unit = 1;
        facts.totalram = meminfo("MemTotal:");
        facts.freeram = meminfo("MemFree:");
        facts.sharedram = meminfo("Shmem:");
        facts.bufferram = meminfo("Buffers:");
        facts.totalswap = meminfo("SwapTotal:");
        facts.freeswap = meminfo("SwapFree:");
        call_->succeed_with(0, facts);
    }

    // It tells nothing of memory, and every shell asks it, so it is not noted.
    void uname() {
        utsname facts{};
        ::uname(&facts);
        const std::span release(facts.release);
        release[folder_->text_after("/proc/sys/kernel/osrelease", "").copy(release.data(), release.size() - 1)] = '\0';
        call_->succeed_with(0, facts);
    }

    // A limit that the program sets for itself is a real one from then on. To set the made-up one again changes
    // nothing.
    void limit(int resource, std::size_t answer_argument, bool is_set) {
        rlimit inherited{};
        rlimit its_own{};
        const auto kind = static_cast<decltype(RLIMIT_AS)>(resource);
        if (::getrlimit(kind, &inherited) != 0 || ::prlimit(call_->process(), kind, nullptr, &its_own) != 0) return;
        if (its_own.rlim_cur != inherited.rlim_cur) return;

        auto [name, line] = std::pair("RLIMIT_AS", "Max address space");
        if (resource == RLIMIT_DATA) std::tie(name, line) = std::pair("RLIMIT_DATA", "Max data size");
        if (resource == RLIMIT_MEMLOCK) std::tie(name, line) = std::pair("RLIMIT_MEMLOCK", "Max locked memory");
        folder_->note(name);
        const rlim_t bytes = folder_->number_after("/proc/self/limits", line).value_or(RLIM_INFINITY);
        if (is_set && call_->word_in(2) != bytes) return;
        if (call_->argument(answer_argument) != 0) call_->succeed_with(answer_argument, rlimit{bytes, bytes});
        call_->succeed();
    }

    void memory_policy() {
        const std::uint64_t flags = call_->argument(4);
        if (flags != 0 && flags != MPOL_F_MEMS_ALLOWED) return;
        folder_->note("get_mempolicy(2)");
        const std::optional<std::uint64_t> bound = folder_->number_after("/proc/self/numa_maps", " bind:");
        const std::optional<std::uint64_t> node =
            bound ? bound : folder_->number_after("/proc/self/numa_maps", " prefer:");
        const std::string allowed = folder_->text_after("/proc/self/status", "Mems_allowed:");
        std::array<std::uint64_t, 64> nodes{node ? std::uint64_t{1} << *node : 0};
        if (flags != 0) nodes[0] = allowed.empty() ? 1 : std::stoull(allowed, nullptr, 16);

        std::array<int, 1> mode{MPOL_DEFAULT};
        if (node) mode[0] = bound ? MPOL_BIND : MPOL_PREFERRED;
        const std::size_t words = std::min<std::size_t>(nodes.size(), (call_->argument(2) + 62) / 64);
        if (call_->argument(0) != 0) call_->write_to(0, std::as_bytes(std::span(mode)));
        if (call_->argument(1) != 0) call_->write_to(1, std::as_bytes(std::span(nodes).first(words)));
        call_->succeed();
    }

    HostFolder* folder_;
    TrappedCall* call_;
};

std::string why_it_cannot_join(int error) {
    if (error == EBUSY)
        return "another program already answers this process's system calls, as an outer loadproof, LXD, or WSL with "
               "mirrored networking does";
    return "the kernel refused a seccomp listener (" + std::generic_category().message(error) +
           "), as an emulator, a sandbox or a Linux before 5.14 may";
}

// False once `stop` can be read, or nobody is left at the other end.
bool can_be_read(int descriptor, int stop) {
    std::array<pollfd, 2> watched{{{.fd = descriptor, .events = POLLIN}, {.fd = stop, .events = POLLIN}}};
    uninterrupted([&] { return ::poll(watched.data(), watched.size(), -1); });
    return (watched[0].revents & POLLIN) != 0 && watched[1].revents == 0;
}

}  // namespace

void serve(HostFolder folder, int socket, int stop) {
    const auto listener = receive_listener(socket);
    if (!listener && listener.error() != 0) folder.note_obstacle(why_it_cannot_join(listener.error()));
    while (listener && can_be_read(listener->number(), stop)) {
        std::optional<TrappedCall> call = TrappedCall::next_on(listener->number());
        if (!call) continue;
        if (is_native(call->data().arch, call->data().nr)) {
            Answer(folder, *call).give();
        } else {
            folder.note_obstacle("it is a 32-bit program");
        }
        if (const int error = call->let_it_go_on(); error != 0)
            folder.note_obstacle("one of its calls could not be read or answered (" +
                                 std::generic_category().message(error) +
                                 "), as where kernel.yama.ptrace_scope is 2 or more, or on a Linux before 5.14");
    }
}

}  // namespace loadproof::virtual_host
