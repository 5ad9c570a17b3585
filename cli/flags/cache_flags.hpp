#pragma once

#include "cli/console.hpp"
#include "core/flags.hpp"
#include "engines/banks/launch.hpp"
#include "estimate/estimate.hpp"

namespace loadproof::cli {

// The flags that size the cache. They are llama.cpp's.
class CacheFlags {
public:
    void declare(Flags& flags);

    // Fills in the request's cache. One that is to grow starts at its smallest.
    [[nodiscard]] std::expected<void, Stop> add_to(EstimateRequest& request) const;
    [[nodiscard]] Grow grow() const;
    [[nodiscard]] BankLaunch launch() const {
        return {.grow = grow(), .advises_by_sequence = sequence_context_.has_value()};
    }
    [[nodiscard]] bool is_any_given() const { return has_length() || stated_bytes_ || has_settings(); }

private:
    [[nodiscard]] bool has_length() const { return context_ || wants_largest_context_ || sequence_context_; }
    [[nodiscard]] bool has_settings() const;

    std::optional<std::uint64_t> context_;
    std::optional<std::uint64_t> sequence_context_;
    std::optional<std::uint64_t> parallel_;
    std::optional<std::uint64_t> ubatch_size_;
    std::optional<std::string> key_type_;
    std::optional<std::string> value_type_;
    std::optional<Bytes> stated_bytes_;
    bool wants_largest_context_ = false;
    bool wants_most_sequences_ = false;
    bool kv_unified_ = false;
    bool swa_full_ = false;
};

}  // namespace loadproof::cli
