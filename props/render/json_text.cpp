#include "render/json_text.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

#include <fmt/format.h>

namespace loadproof::cases {
namespace {

// Escapes the first character, and gives its length.
std::size_t append_unicode_escape(std::string& json, std::string_view text) {
    const auto lead = static_cast<std::uint8_t>(text.front());
    const auto length = std::max<std::size_t>(static_cast<std::size_t>(std::countl_one(lead)), 1);
    std::uint32_t point = length == 1 ? lead : lead & (0x7FU >> length);
    for (const char next : text.substr(1, length - 1))
        point = (point << 6U) | (static_cast<std::uint8_t>(next) & 0x3FU);

    if (point < 0x10000) {
        json += fmt::format("\\u{:04x}", point);
    } else {
        json += fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((point - 0x10000) >> 10U), 0xDC00 + (point & 0x3FFU));
    }
    return length;
}

}  // namespace

void append_json_string(std::string& json, std::string_view text, bool escapes) {
    const auto needs_escape = [escapes](char c) {
        const auto byte = static_cast<std::uint8_t>(c);
        return byte < 0x20 || c == '"' || c == '\\' || (escapes && (byte >= 0x80 || c == '/'));
    };
    json += '"';
    while (!text.empty()) {
        const auto plain = static_cast<std::size_t>(std::ranges::find_if(text, needs_escape) - text.begin());
        json += text.substr(0, plain);
        text.remove_prefix(plain);
        if (text.empty()) break;
        if (std::string_view("\"\\/").contains(text.front())) {
            json += {'\\', text.front()};
            text.remove_prefix(1);
        } else {
            text.remove_prefix(append_unicode_escape(json, text));
        }
    }
    json += '"';
}

}  // namespace loadproof::cases
