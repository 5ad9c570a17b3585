// What vLLM does with each module that a checkpoint may hold. Any other name is refused.
#pragma once

#include <cstdint>
#include <string_view>

namespace loadproof::vllm {

enum class Home : std::uint8_t { layer, tower, embedding, final_norm, head };

// What tensor parallelism divides among the ranks.
enum class Split : std::uint8_t { nothing, rows, columns, kv_heads, qkv_heads };

enum class Part : std::uint8_t {
    other,
    router,
    always_f32,
    latent,     // A projection of a latent cache.
    latent_up,  // The one that vLLM also needs in 16 bits.
    shared_expert,
    routed_expert,
};

struct Module {
    std::string_view name;  // Within its layer, without an expert's number.
    Split split{};
    Part part{};
    bool joins_another = false;  // vLLM fuses it into the module before it.
};

// Null for a name that has no rule.
[[nodiscard]] const Module* module_named(Home home, std::string_view name);

}  // namespace loadproof::vllm
