// Keeps a ledger for other processes. The books are here and not there, so no crash of theirs can tear them, and the
// kernel reports each one's end by closing its socket.
#pragma once

#include <chrono>
#include <string>

#include "io/descriptor.hpp"
#include "ledger/ledger.hpp"

namespace loadproof::ledger {

// Why the books would miss something.
struct Obstacle {
    enum class Cause : std::uint8_t { missing_call, static_runtime };

    Cause cause{};
    std::string name;  // Of the call, or of the file that holds the runtime.
};

class LedgerServer {
public:
    // Throws std::system_error if it cannot listen.
    LedgerServer(Ledger ledger, std::uint32_t distinct_words);

    [[nodiscard]] const std::string& socket_name() const { return socket_name_; }
    [[nodiscard]] const Ledger& ledger() const { return ledger_; }
    [[nodiscard]] const std::optional<Obstacle>& obstacle() const { return obstacle_; }  // The first.

    [[nodiscard]] bool has_heard_from(pid_t process) const { return heard_from_.contains(process); }

    // Whether the last request for a GPU's memory was refused, and its process never went on to exit with success.
    [[nodiscard]] bool is_a_refusal_unanswered() const { return last_refused_.has_value(); }

    // Waits until a process asks or ends, or `other` can be read. True if it can.
    bool serve(std::chrono::milliseconds patience, int other);

    // For when no process is left.
    void end_all();

private:
    void accept_one();
    void end_those_that_hung_up();
    void answer(Process process);
    [[nodiscard]] Reply reply_to(Process process, const Request& request);
    [[nodiscard]] Reply booked(Process process, const Block& block, Status status);
    [[nodiscard]] Reply description_of(std::uint32_t gpu) const;

    Ledger ledger_;
    std::uint32_t distinct_words_;
    Descriptor listener_;
    std::string socket_name_;
    std::map<Process, Descriptor> connections_;
    Process last_process_ = 0;
    std::optional<Obstacle> obstacle_;
    std::set<pid_t> heard_from_;
    std::optional<Process> last_refused_;
};

}  // namespace loadproof::ledger
