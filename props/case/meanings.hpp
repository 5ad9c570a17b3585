#pragma once

#include <string>
#include <string_view>

namespace loadproof::cases {

// What a feature or a damage is, for someone who has never seen loadproof: a clause that can follow "when".
[[nodiscard]] std::string meaning_of(std::string_view name);

}  // namespace loadproof::cases
