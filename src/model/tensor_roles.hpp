#pragma once

#include <cstdint>
#include <string_view>

// What a tensor is for, as far as its name tells, in either format.
namespace loadproof {

enum class Role : std::uint8_t { embeddings, attention, experts, other };

[[nodiscard]] bool names_a_routed_expert(std::string_view tensor);
// The embeddings of a token's last few neighbours, of which a step reads only some rows.
[[nodiscard]] bool names_an_ngram_table(std::string_view tensor);

[[nodiscard]] Role role_of(std::string_view tensor);
[[nodiscard]] std::string_view name_of(Role role);

}  // namespace loadproof
