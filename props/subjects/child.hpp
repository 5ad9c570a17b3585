#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "core/immovable.hpp"
#include "os/descriptor.hpp"
#include "report/secrets.hpp"
#include "subjects/children.hpp"
#include "subjects/failure.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::subjects {

// Someone else's program, trusted with nothing. It runs from an argument vector, in a process group and a TMPDIR of its
// own, and when this is destroyed no process or file of it is left.
class Child final : public Immovable {
public:
    enum class Input : std::uint8_t { none, lines };

    // Throws std::system_error if it cannot be started.
    Child(std::span<const std::string> command, Input input);
    Child(Program program, Input input);
    ~Child() override;

    void send(std::string_view line) { unsent_.append(line).append("\n"); }

    // Waits until `takes` accepts a line of its output, or it ends; then the result is its wait status. The error is a
    // time-out or a flood.
    [[nodiscard]] std::expected<std::optional<int>, Failure> wait(std::chrono::milliseconds patience,
                                                                  const std::function<bool(std::string_view)>& takes);

    [[nodiscard]] bool has_stopped() const { return process_ == 0; }
    [[nodiscard]] std::string last_line_of_errors() const;

    // For whatever else of its output is quoted.
    [[nodiscard]] const Secrets& secrets() const { return secrets_; }

    // That line, as a clause to add to a message.
    [[nodiscard]] std::string last_words() const;

    // False in a forked copy of the process that started it.
    [[nodiscard]] bool is_ours() const { return parent_ == ::getpid(); }

private:
    // Moves what bytes it can within that time. False if there were none.
    bool pump(int milliseconds);
    bool take_lines(const std::function<bool(std::string_view)>& takes);
    int stop();

    Secrets secrets_;
    ScratchFolder scratch_;
    pid_t parent_ = ::getpid();
    pid_t process_ = 0;
    Descriptor input_;
    Descriptor output_;
    Descriptor errors_;
    std::string unsent_;
    std::string unread_;
    std::size_t searched_ = 0;  // How much of that is known to hold no line end.
    std::size_t bytes_heard_ = 0;
    std::string last_errors_;
};

}  // namespace loadproof::subjects
