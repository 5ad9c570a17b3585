#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace loadproof::cases {

// "a, b, c", as in core/text.hpp, which the oracle may not use.
template <class Items>
[[nodiscard]] std::string separated(const Items& items, std::string_view separator) {
    std::string text;
    for (std::string_view before; const auto& item : items) {
        text += std::exchange(before, separator);
        if constexpr (std::is_convertible_v<decltype(item), std::string_view>) {
            text += item;
        } else {
            text += fmt::format("{}", item);
        }
    }
    return text;
}

}  // namespace loadproof::cases
