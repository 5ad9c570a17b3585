// How llama-server is started. Each field is its flag of that name, with its default.
#pragma once

#include "core/doubt.hpp"
#include "engines/engine.hpp"
#include "engines/llama_cpp/graph/settings.hpp"
#include "estimate/estimate.hpp"
#include "plan/rooms.hpp"

namespace loadproof::llama_cpp {

inline constexpr EngineIdentity engine_identity{.name = "llama.cpp", .version = commit};

// A number of layers, as a flag gives it.
struct Count {
    enum class Kind : std::uint8_t { stated, all, automatic };

    Kind kind{};
    std::uint64_t stated = 0;
};

struct ServerArgs {  // NOLINT(clang-analyzer-optin.performance.Padding): its fields are in the order of the flags.
    std::uint64_t context = 0;  // Zero is the trained context.
    bool wants_largest_context = false;
    std::optional<std::uint64_t> parallel;  // By default four, in a unified cache.
    bool wants_most_sequences = false;
    std::optional<std::uint64_t> sequence_context;  // In place of the context.
    std::optional<bool> kv_unified;
    bool swa_full = false;
    std::string key_type = "f16";
    std::string value_type = "f16";
    bool flash_attention = true;
    std::uint64_t batch_size = 2048;
    std::uint64_t ubatch_size = 512;
    bool drafts_with_mtp = false;
    std::uint64_t drafted_tokens = 3;

    // With `fit`, each of these three that is not stated is searched for.
    std::optional<Count> gpu_layers;
    std::optional<Count> cpu_expert_layers;
    std::vector<float> tensor_split;
    bool searches_for_a_split = false;
    bool fit = false;

    // Each that is not stated is the server's own, or less if the host has no room for that.
    std::optional<std::uint64_t> cache_ram;
    std::optional<std::uint64_t> checkpoints;
    bool leaves_out_the_projector = false;

    Reserves reserves;
    std::vector<Doubt> accepted;
};

void declare_cache_flags(Flags& flags, ServerArgs& launch);
void declare_placement_flags(Flags& flags, ServerArgs& launch);

// An estimate has no GPUs.
[[nodiscard]] Usage check_flags(const ServerArgs& launch, std::size_t gpus);

// Refuses what the server would not start with. A launch that drafts has logits for the drafted tokens too.
[[nodiscard]] Result<Settings> settings_of(const ServerArgs& launch, const CacheShape& shape, bool drafts);

// For a draft model or the MTP blocks, beside a model with those settings.
[[nodiscard]] Result<Settings> draft_settings_of(Settings settings, const CacheShape& shape);

}  // namespace loadproof::llama_cpp
