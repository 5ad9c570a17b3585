#pragma once

#include "core/flags.hpp"
#include "engines/banks/launch.hpp"
#include "engines/engine.hpp"
#include "estimate/estimate.hpp"

namespace loadproof {

// The flags that size the cache. They are llama.cpp's.
class CacheFlags {
public:
    void declare(Flags& flags);

    // Fills in the request's cache. One that is to grow starts at its smallest.
    [[nodiscard]] Usage add_to(EstimateRequest& request) const;
    [[nodiscard]] Grow grow() const;
    [[nodiscard]] bool is_by_sequence() const { return sequence_context_.has_value(); }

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

}  // namespace loadproof
