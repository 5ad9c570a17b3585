// What the server copies out of its caches and keeps on the host, so that it need not work through a prompt again.
#pragma once

#include "engines/llama_cpp/graph/settings.hpp"
#include "plan/footprint.hpp"

namespace loadproof::llama_cpp {

// How much of it may be kept. Each field is the server's flag, with its default.
struct SaveLimits {
    std::uint64_t cache_ram = 8192;  // In MiB.
    std::uint64_t checkpoints = 32;  // For each sequence.
};

// Bounds on one sequence's state, as llama_state_seq_get_data_ext writes it.
class SavedState {
public:
    // For the model's context, and then for that of whatever drafts for it.
    void add_context(const CacheShape& shape, const Settings& settings);

    [[nodiscard]] Result<Footprint> footprint_of(SaveLimits limits) const;

private:
    Tally whole_;
    Tally checkpoint_;  // The part that cannot be rolled back: sliding windows and recurrent state.
    std::uint64_t sequences_ = 0;
    bool makes_checkpoints_ = false;
    bool takes_drafts_back_ = false;
};

}  // namespace loadproof::llama_cpp
