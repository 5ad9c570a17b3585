#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace loadproof::cases {

// What a damage's target numbers, which also says what format it is for. Those of one format stay together.
enum class Scope : std::uint8_t { index, folder, shard, gguf, part, block, table, entry };

// What the healthy model must have for the damage to be one.
enum class Needs : std::uint8_t {
    nothing,
    index,
    two_indexed_shards,
    no_index,
    numbered_set,
    sizes_only,
    split,
    experts,
    known_gates,
    two_gated_layers,
    stored_experts,
    separate_gates,
    hub_cache,
    pipeline,
    unmarked_files,  // No index, and no name that says that they are the model.
    unindexed_hub_cache,
};

// The least that an estimator must look at to see the damage.
enum class Shows : std::uint8_t { by_stat, by_size, in_header };

enum class DamageKind : std::uint8_t {
#define DAMAGE(name, ...) name,
#include "case/damages.inc"
#undef DAMAGE
};

struct DamageFacts {
    DamageKind kind;
    std::string_view name;
    Scope scope;
    Needs needs;
    Shows shows;
    std::string_view refusal;
    std::string_view meaning;
};

inline constexpr auto all_damages = std::to_array<DamageFacts>({
#define DAMAGE(name, scope, needs, shows, refusal, meaning) \
    {DamageKind::name, #name, Scope::scope, Needs::needs, Shows::shows, #refusal, meaning},
#include "case/damages.inc"
#undef DAMAGE
});

struct Damage {
    DamageKind kind{};
    std::uint64_t target = 0;  // Which shard, part, block or entry.

    [[nodiscard]] const DamageFacts& facts() const { return all_damages.at(std::to_underlying(kind)); }
    bool operator==(const Damage&) const = default;
};

}  // namespace loadproof::cases
