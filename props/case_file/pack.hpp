// The long and the binary texts of a manifest, one after the other, as one zstd frame in Base64.
#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

namespace loadproof::cases {

// Five times the headers and index of the largest model that we know of.
inline constexpr std::uint64_t largest_pack = std::uint64_t{256} << 20U;

[[nodiscard]] std::string packed(std::string_view bytes);
[[nodiscard]] std::expected<std::string, std::string> unpacked(std::string_view text);

[[nodiscard]] std::string in_base64(std::string_view bytes);

}  // namespace loadproof::cases
