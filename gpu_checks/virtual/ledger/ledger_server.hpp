// Keeps a ledger for other processes. The books are here and not there, so no crash of theirs can tear them, and the
// kernel reports each one's end by closing its socket.
#pragma once

#include <chrono>
#include <string>

#include "ledger/fates.hpp"
#include "ledger/ledger.hpp"
#include "os/descriptor.hpp"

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

    // The first operation whose result had a made-up size, or nothing.
    [[nodiscard]] const std::string& made_up_size() const { return made_up_size_; }

    // The calls by which the GPUs were looked at, each once.
    [[nodiscard]] const std::vector<std::string>& readings() const { return readings_; }

    [[nodiscard]] std::vector<Block> blocks_on_the_host_of(pid_t peer) const;

    [[nodiscard]] Fates& fates() { return fates_; }

    // The processes that use CUDA now.
    [[nodiscard]] std::set<pid_t> connected() const;

    // Waits until a process asks or ends, or `other` can be read. True if it can.
    bool serve(std::chrono::milliseconds patience, int other);

    // Takes all that has been sent so far, farewells above all.
    void catch_up();

    // For when no process is left.
    void end_all();

private:
    struct Connection {
        Descriptor socket;
        pid_t peer = 0;
    };

    bool accept_one();
    void end_those_that_hung_up();
    void answer(Process process);
    [[nodiscard]] Reply reply_to(Process process, const Request& request);
    [[nodiscard]] Reply booked(Process process, const Block& block, Status status);
    [[nodiscard]] Reply description_of(std::uint32_t gpu) const;

    Ledger ledger_;
    std::uint32_t distinct_words_;
    Descriptor listener_;
    std::string socket_name_;
    std::map<Process, Connection> connections_;
    Process last_process_ = 0;
    std::optional<Obstacle> obstacle_;
    std::string made_up_size_;
    std::vector<std::string> readings_;
    Fates fates_;
};

}  // namespace loadproof::ledger
