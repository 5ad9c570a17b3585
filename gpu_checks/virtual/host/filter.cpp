#include "host/filter.hpp"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <cstring>
#include <vector>

namespace loadproof::virtual_host {
namespace {

#ifdef __x86_64__
constexpr std::uint32_t native_architecture = AUDIT_ARCH_X86_64;
constexpr std::array older_calls{SYS_open, SYS_stat, SYS_lstat, SYS_access, SYS_readlink};
#else
constexpr std::uint32_t native_architecture = AUDIT_ARCH_AARCH64;
constexpr std::array<int, 0> older_calls{};
#endif

constexpr std::array trapped_calls{SYS_openat,     SYS_openat2,    SYS_newfstatat,   SYS_statx,  SYS_faccessat,
                                   SYS_faccessat2, SYS_readlinkat, SYS_chdir,        SYS_statfs, SYS_fstatfs,
                                   SYS_sysinfo,    SYS_uname,      SYS_get_mempolicy};
constexpr std::uint32_t first_call_of_x32 = 0x4000'0000;
constexpr unsigned wait_killable_once_received = 1U << 5U;  // Since Linux 5.19.

class FilterProgram {
public:
    FilterProgram() {
        load(offsetof(seccomp_data, arch));
        add(BPF_JMP | BPF_JEQ | BPF_K, native_architecture, 1, 0);
        give(SECCOMP_RET_USER_NOTIF);
        load(offsetof(seccomp_data, nr));
        add(BPF_JMP | BPF_JGE | BPF_K, first_call_of_x32, 0, 1);
        give(SECCOMP_RET_USER_NOTIF);
        for (const int call : trapped_calls) give_if(call, SECCOMP_RET_USER_NOTIF);
        for (const int call : older_calls) give_if(call, SECCOMP_RET_USER_NOTIF);
        // Files that are opened through a ring would not be seen. Programs fall back where a kernel has none.
        give_if(SYS_io_uring_setup, SECCOMP_RET_ERRNO | ENOSYS);
        trap_limits_on_memory(SYS_prlimit64, 1);
        trap_limits_on_memory(SYS_getrlimit, 0);
        give(SECCOMP_RET_ALLOW);
    }

    // Gives the listener, or -1.
    int install(unsigned flags) {
        const sock_fprog program{static_cast<unsigned short>(instructions_.size()), instructions_.data()};
        return static_cast<int>(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
    }

private:
    void add(std::uint16_t code, std::uint32_t value, std::uint8_t skip_if_so = 0, std::uint8_t skip_if_not = 0) {
        instructions_.push_back({code, skip_if_so, skip_if_not, value});
    }
    void load(std::size_t offset) { add(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(offset)); }
    void give(std::uint32_t action) { add(BPF_RET | BPF_K, action); }
    void give_if(int value, std::uint32_t action) {
        add(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(value), 0, 1);
        give(action);
    }

    void trap_limits_on_memory(int call, std::size_t argument) {
        const std::size_t jump = instructions_.size();
        add(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(call));
        load(offsetof(seccomp_data, args) + (argument * sizeof(std::uint64_t)));
        for (const int resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_MEMLOCK}) give_if(resource, SECCOMP_RET_USER_NOTIF);
        give(SECCOMP_RET_ALLOW);
        instructions_[jump].jf = static_cast<std::uint8_t>(instructions_.size() - jump - 1);
    }

    std::vector<sock_filter> instructions_;
};

// An errno, with room for one descriptor beside it.
struct Handover {
    int error = 0;
    iovec data{&error, sizeof error};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

int new_listener() {
    if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
    FilterProgram program;
    const int listener = program.install(SECCOMP_FILTER_FLAG_NEW_LISTENER | wait_killable_once_received);
    return listener < 0 && errno == EINVAL ? program.install(SECCOMP_FILTER_FLAG_NEW_LISTENER) : listener;
}

}  // namespace

void join(int socket) {
    Handover handover;
    const int listener = new_listener();
    if (listener < 0) {
        handover.error = errno;
        handover.message.msg_controllen = 0;
    } else {
        cmsghdr* header = CMSG_FIRSTHDR(&handover.message);
        header->cmsg_len = CMSG_LEN(sizeof listener);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(header), &listener, sizeof listener);
    }
    if (::sendmsg(socket, &handover.message, MSG_NOSIGNAL) < 0 || listener < 0) ::_exit(125);
    ::close(listener);
}

std::expected<Descriptor, int> receive_listener(int socket) {
    Handover handover;
    if (uninterrupted([&] { return ::recvmsg(socket, &handover.message, MSG_CMSG_CLOEXEC); }) <= 0)
        return std::unexpected(0);
    const cmsghdr* header = CMSG_FIRSTHDR(&handover.message);
    if (header == nullptr) return std::unexpected(handover.error == 0 ? EMFILE : handover.error);
    int listener = -1;
    std::memcpy(&listener, CMSG_DATA(header), sizeof listener);
    return Descriptor(listener);
}

bool is_native(std::uint32_t architecture, int call) {
    return architecture == native_architecture && (call < 0 || static_cast<std::uint32_t>(call) < first_call_of_x32);
}

}  // namespace loadproof::virtual_host
