#include "host/trapped_call.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <array>
#include <bit>
#include <climits>

namespace loadproof::virtual_host {

std::optional<TrappedCall> TrappedCall::next_on(int listener) {
    TrappedCall call(listener);
    return ::ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call.notice_) == 0 ? std::optional(call) : std::nullopt;
}

// A process that has gone, or that gave a bad address, is no fault of the host's.
void TrappedCall::note_errno() {
    if (errno != ESRCH && errno != ENOENT && errno != EFAULT) trouble_ = errno;
}

bool TrappedCall::read(std::uint64_t address, std::span<char> into) {
    const iovec here{into.data(), into.size()};
    const iovec there{std::bit_cast<void*>(address), into.size()};
    const ssize_t got = ::process_vm_readv(process(), &here, 1, &there, 1, 0);
    if (got < 0) note_errno();
    return std::cmp_equal(got, into.size());
}

std::optional<std::string> TrappedCall::path_in(std::size_t number) {
    // No piece crosses the end of a page, since the next one may not be mapped.
    std::array<char, 256> piece{};
    std::string path;
    while (path.size() < PATH_MAX) {
        const std::uint64_t address = argument(number) + path.size();
        const std::span<char> part = std::span(piece).first(piece.size() - (address % piece.size()));
        if (!read(address, part)) break;
        path.append(part.data(), part.size());
        if (const std::size_t end = path.find('\0'); end != std::string::npos) return path.substr(0, end);
    }
    return std::nullopt;
}

std::optional<std::uint64_t> TrappedCall::word_in(std::size_t number) {
    std::array<char, sizeof(std::uint64_t)> bytes{};
    return read(argument(number), bytes) ? std::optional(std::bit_cast<std::uint64_t>(bytes)) : std::nullopt;
}

void TrappedCall::write_to(std::size_t number, std::span<const std::byte> bytes) {
    // A call that was interrupted has gone on to use its memory for something else.
    if (is_answered_ || ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice_.id) != 0) return;
    const iovec here{std::bit_cast<void*>(bytes.data()), bytes.size()};
    const iovec there{std::bit_cast<void*>(argument(number)), bytes.size()};
    const ssize_t written = ::process_vm_writev(process(), &here, 1, &there, 1, 0);
    if (written < 0) note_errno();
    if (std::cmp_not_equal(written, bytes.size())) fail(EFAULT);
}

void TrappedCall::hand_over(const Descriptor& file, bool closes_on_exec) {
    const seccomp_notif_addfd request{.id = notice_.id,
                                      .flags = SECCOMP_ADDFD_FLAG_SEND,
                                      .srcfd = static_cast<unsigned>(file.number()),
                                      .newfd_flags = closes_on_exec ? unsigned{O_CLOEXEC} : 0U};
    is_answered_ = uninterrupted([&] { return ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request); }) >= 0;
    if (is_answered_) return;
    const int error = errno;
    if (error != EMFILE) note_errno();
    fail(error);
}

void TrappedCall::finish(int error, unsigned flags) {
    if (std::exchange(is_answered_, true)) return;
    seccomp_notif_resp response{.id = notice_.id, .error = -error, .flags = flags};
    if (uninterrupted([&] { return ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response); }) != 0) note_errno();
}

int TrappedCall::let_it_go_on() {
    finish(0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
    return trouble_;
}

}  // namespace loadproof::virtual_host
