#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "core/bytes.hpp"

namespace loadproof {

// A SIZE as people type it: "4096", "15GiB", "15G" (both binary), "1.5 gb" (decimal). A fraction of a byte is
// dropped. The error says what is wrong with the text.
[[nodiscard]] std::expected<Bytes, std::string> parse_size(std::string_view text);

// The same, but a bare number below 2^20 is refused: nobody means bytes by it.
[[nodiscard]] std::expected<Bytes, std::string> parse_size_with_a_unit(std::string_view text);

// What parse_size_with_a_unit reads as exactly these bytes.
[[nodiscard]] std::string as_typed(Bytes bytes);

// "19.70 GiB", or "512 B".
[[nodiscard]] std::string in_binary_units(Bytes bytes);

}  // namespace loadproof
