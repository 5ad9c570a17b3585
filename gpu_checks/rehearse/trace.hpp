#pragma once

#include <chrono>
#include <fstream>

#include "core/immovable.hpp"
#include "ledger/ledger.hpp"
#include "report/json_writer.hpp"

namespace loadproof::rehearse {

// Writes a ledger's events in Chrome's trace format, as they happen. Each GPU is shown as a process, and the host too.
class Trace final : public Immovable {
public:
    // Whether nothing would be lost: there is no file, or an empty one, or an earlier trace.
    [[nodiscard]] static bool may_replace(const std::string& path);

    // Both throw std::system_error if the file cannot be written.
    Trace(std::string path, const std::vector<ledger::Gpu>& gpus);
    void finish();
    ~Trace() override;  // A run that is cut short leaves a whole trace too.

    void add(const ledger::Event& event);

private:
    void write_event(std::string_view phase, std::string_view name, std::uint32_t track,
                     const std::function<void(JsonWriter&)>& more_fields);
    void check() const;

    std::string path_;
    std::ofstream file_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    bool has_events_ = false;
};

}  // namespace loadproof::rehearse
