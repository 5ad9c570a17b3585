#pragma once

#include <expected>
#include <string_view>

#include "case/case.hpp"

#define REQUIRE(condition, rule) \
    if (!(condition)) return std::unexpected(rule)
#define REQUIRE_VALID(part) \
    if (const Validity valid = (part); !valid) return valid

namespace loadproof::cases {

using Validity = std::expected<void, std::string_view>;

// A valid case has one right answer, is small enough to render, and has no path that leaves its folder. Everything
// else in this folder takes validity for granted; the error is the rule that is broken.
[[nodiscard]] Validity check_validity(const Case& example);

// Its part for a safetensors model's circumstances.
[[nodiscard]] Validity check_circumstances(const Case& example, const SafetensorsModel& model);

// Whether nothing but their being there says that these files are the model.
[[nodiscard]] bool has_unmarked_files(const SafetensorsModel& model);

// Each step may be a folder that has to be made, so this bounds what a small case can unfold into.
inline constexpr std::uint64_t most_steps_in_a_manifest = 200'000;

// Its part for a manifest's files, which need not have a right answer.
[[nodiscard]] Validity check_manifest(const Manifest& manifest);

// Its part for a machine, which must be one that could exist.
[[nodiscard]] Validity check_model(const PhysicalMachine& machine, const Case& example);

// Up to here, no sum that a plan or a damaged file adds can reach the count limit.
inline constexpr std::uint64_t ordinary_bytes = std::uint64_t{1} << 46U;

// Its part for a damaged case.
[[nodiscard]] Validity check_damage(const Case& example, const Damage& damage);

// Its part for a case with a decoder.
[[nodiscard]] Validity check_decoder(const Case& example);
[[nodiscard]] Validity check_cache_request(const CacheRequest& asked);

}  // namespace loadproof::cases
