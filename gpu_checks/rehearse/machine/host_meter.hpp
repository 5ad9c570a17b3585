// What a program would need of its host with real weights. Its real use says too little, since a twin's holes take no
// memory, and its address space says too much, since runtimes set addresses aside.
#pragma once

#include "ledger/ledger_server.hpp"

namespace loadproof::rehearse {

class HostMeter {
public:
    explicit HostMeter(Bytes room) : room_(room) {}

    // Call it after each request to the ledger. It measures only when that is due, or could change the verdict.
    void look_at(const std::vector<pid_t>& processes, const ledger::LedgerServer& books);

    [[nodiscard]] Bytes room() const { return room_; }
    [[nodiscard]] Bytes peak() const { return peak_; }

private:
    Bytes room_;
    Bytes peak_;
    Bytes own_;  // At the last measurement, without what the ledger has.
    ledger::Clock::time_point next_measurement_;
};

}  // namespace loadproof::rehearse
