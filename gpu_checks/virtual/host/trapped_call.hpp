#pragma once

#include <linux/seccomp.h>

#include <optional>
#include <span>
#include <string>

#include "os/descriptor.hpp"

namespace loadproof::virtual_host {

// One system call that waits for its answer. Unless it is given one, the real kernel carries it out.
class TrappedCall {
public:
    // Null where its process has gone meanwhile.
    [[nodiscard]] static std::optional<TrappedCall> next_on(int listener);

    [[nodiscard]] pid_t process() const { return static_cast<pid_t>(notice_.pid); }
    [[nodiscard]] const seccomp_data& data() const { return notice_.data; }
    [[nodiscard]] std::uint64_t argument(std::size_t number) const { return std::span(notice_.data.args)[number]; }
    [[nodiscard]] int int_argument(std::size_t number) const { return static_cast<int>(argument(number)); }

    // Each reads from the address in that argument. Null where the address is bad.
    [[nodiscard]] std::optional<std::string> path_in(std::size_t number);
    [[nodiscard]] std::optional<std::uint64_t> word_in(std::size_t number);

    void succeed() { finish(0); }
    void fail(int error) { finish(error); }
    void write_to(std::size_t number, std::span<const std::byte> bytes);
    void hand_over(const Descriptor& file, bool closes_on_exec);

    // Succeeds with the struct at the address in that argument.
    template <class Struct>
    void succeed_with(std::size_t number, const Struct& value) {
        write_to(number, std::as_bytes(std::span(&value, 1)));
        succeed();
    }

    // Call it last. Gives the errno of whatever kept this process from answering, or zero.
    [[nodiscard]] int let_it_go_on();

private:
    explicit TrappedCall(int listener) : listener_(listener) {}

    bool read(std::uint64_t address, std::span<char> into);
    void finish(int error, unsigned flags = 0);
    void note_errno();

    int listener_;
    seccomp_notif notice_{};
    bool is_answered_ = false;
    int trouble_ = 0;
};

}  // namespace loadproof::virtual_host
