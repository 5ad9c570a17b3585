#pragma once

#include <string_view>

#include "cases/case.hpp"
#include "cases/lineages.hpp"
#include "cases/types.hpp"

namespace loadproof::cases {

// Which of the two builds of llama.cpp.
enum class Age : std::uint8_t { older, newer };

struct TrueCache {
    std::string_view refusal;
    Wide kv_bytes = 0;
    Wide state_bytes = 0;
};

// That of the build which takes the most. All zero for a case that asks for none.
[[nodiscard]] TrueCache true_cache(const Case& example);

// What each layer is, once the architecture has had its say. The decoder's lineage must be known.
[[nodiscard]] Mixer true_mixer(const Decoder& decoder, std::size_t layer, Age build = Age::older);

[[nodiscard]] std::uint64_t inner_size_of(const Decoder& decoder);

}  // namespace loadproof::cases
