// Runs someone else's program beside a ledger, within limits, and leaves no process of it behind.
#pragma once

#include <chrono>

#include "ledger/ledger_server.hpp"
#include "rehearse/engine_output.hpp"
#include "rehearse/server.hpp"

namespace loadproof::rehearse {

struct Limits {
    std::chrono::milliseconds time = std::chrono::seconds(300);
    Bytes memory;
    std::optional<Bytes> of_its_host;    // What a stated host has free.
    std::optional<std::uint64_t> turns;  // A chat has so many at most, however long they take.
};

struct Watchers {
    bool shows_output = false;                                             // The program's own, on stderr.
    std::function<void(const Filling&, std::string_view last_line)> tick;  // Called many times a second.
};

// How a run ended, before anything is made of that.
struct Ending {
    enum class Kind : std::uint8_t { finished, failed, met_a_limit, met_an_obstacle, outgrew_its_host };

    Kind kind{};
    std::string how;                            // A clause, such as "it exited with status 1".
    std::optional<std::uint32_t> refusing_gpu;  // Where a process failed for want of memory.
    EngineWords said;
    std::optional<std::uint64_t> filled_tokens;  // Null for what is no server.
    std::uint64_t context = 0;
    std::uint64_t turns = 0;         // Of the chat that each of its slots had.
    std::uint64_t image_side = 0;    // In pixels, of the image that a server with a projector was given.
    Bytes peak_memory;               // Of the real machine's, as far as it was seen.
    Bytes peak_private;              // What it could write to on the host, pinned memory included.
    std::optional<Bytes> host_need;  // At its peak. It is measured only where a host is stated.
    Bytes mapped_weights;            // When the GPUs held the most.
    std::chrono::milliseconds time{};
};

// Throws std::system_error if it cannot be started, and subjects::Interrupted.
[[nodiscard]] Ending supervise(const subjects::Program& program, const Server* server, ledger::LedgerServer& books,
                               const Limits& limits, const Watchers& watchers);

}  // namespace loadproof::rehearse
