// How llama-server is started. Each field is its flag of that name, with its default.
#pragma once

#include "core/doubt.hpp"
#include "engines/llama_cpp/cache.hpp"
#include "plan/rooms.hpp"

namespace loadproof::llama_server {

inline constexpr std::string_view engine_name = "llama.cpp";
inline constexpr std::string_view engine_version = "f5e6915";

// A number of layers, as a flag gives it.
struct Count {
    enum class Kind : std::uint8_t { stated, all, automatic };

    Kind kind{};
    std::uint64_t stated = 0;
};

struct Launch {
    std::uint64_t context = 0;  // Zero is the trained context.
    bool wants_largest_context = false;
    std::optional<std::uint64_t> parallel;  // By default four, in a unified cache.
    bool kv_unified = false;
    bool swa_full = false;
    std::string key_type = "f16";
    std::string value_type = "f16";
    bool flash_attention = true;
    std::uint64_t batch_size = 2048;
    std::uint64_t ubatch_size = 512;

    // With `fit`, each of these three that is not stated is searched for.
    std::optional<Count> gpu_layers;
    std::optional<Count> cpu_expert_layers;
    std::vector<float> tensor_split;
    bool searches_for_a_split = false;
    bool fit = false;

    std::optional<Bytes> host_reserve;
    std::vector<Doubt> accepted;
};

void declare_flags(Flags& flags, Launch& launch);

// What one step of the model works on, once the server has settled its flags.
struct Settings {
    CacheSettings cache;
    bool flash_attention = true;
    std::uint64_t batch_size = 0;

    // The buffers are reserved for a ubatch that all sequences share equally.
    [[nodiscard]] std::uint64_t tokens() const {
        return (cache.ubatch_size + cache.parallel - 1) / cache.parallel * cache.parallel;
    }
};

// Refuses what the server would not start with.
[[nodiscard]] Result<Settings> settings_of(const Launch& launch, const CacheShape& shape);

}  // namespace loadproof::llama_server
