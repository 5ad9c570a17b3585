// What became of each of a command's processes. It does no I/O.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>

#include "ledger/protocol.hpp"

namespace loadproof::ledger {

struct Failure {
    pid_t process = 0;
    std::optional<int> wait_status;             // Null where it went without a word, or is still there.
    std::optional<std::uint32_t> refusing_gpu;  // It was refused memory there, and got none afterwards.
};

class Fates {
public:
    void note_request(pid_t process, Clock::time_point born, Clock::time_point now);
    void note_grant(pid_t process, std::uint32_t gpu);
    void note_refusal(pid_t process, std::uint32_t gpu);
    void note_end(pid_t process, int wait_status);

    [[nodiscard]] bool has_used_a_gpu(pid_t process) const;

    // One that ran out of memory comes before any other. Those in `running` have not failed yet.
    [[nodiscard]] std::optional<Failure> failure(const std::set<pid_t>& running) const;

private:
    struct Fate {
        Clock::time_point born;
        std::optional<Clock::time_point> last_request;
        std::set<std::uint32_t> granting_gpus;
        std::set<std::uint32_t> refusing_gpus;
        std::optional<int> wait_status;
    };

    [[nodiscard]] bool has_failed(const Fate& fate) const;

    std::map<pid_t, Fate> fates_;
};

}  // namespace loadproof::ledger
