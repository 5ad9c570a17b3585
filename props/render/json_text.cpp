#include "render/json_text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include <fmt/core.h>

#include "case/model_facts.hpp"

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

enum Escaped : std::uint8_t { never, if_asked, always };

constexpr auto escaped_bytes = [] {
    std::array<Escaped, 256> table{};
    for (std::size_t byte = 0; byte < table.size(); ++byte) {
        if (byte >= 0x80 || byte == '/') table.at(byte) = if_asked;
        if (byte < 0x20 || byte == '"' || byte == '\\') table.at(byte) = always;
    }
    return table;
}();

}  // namespace

void append_json_string(std::string& json, std::string_view text, bool escapes) {
    const auto needs_escape = [least = escapes ? if_asked : always](unsigned char byte) {
        return escaped_bytes.at(byte) >= least;
    };
    if (std::ranges::none_of(text, needs_escape)) return append_all(json, "\"", text, "\"");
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

std::string& JsonMembers::next() {
    if (!starts_.empty()) text_ += ',';
    starts_.push_back(text_.size());
    return text_;
}

void JsonMembers::append_to(std::string& json, Order order) const {
    if (order == Order::as_listed) return append_all(json, text_);
    std::string_view comma;
    for (const std::size_t position : positions_in(order, starts_.size())) {
        const std::size_t end = position + 1 < starts_.size() ? starts_[position + 1] - 1 : text_.size();
        append_all(json, std::exchange(comma, ","), std::string_view(text_).substr(0, end).substr(starts_[position]));
    }
}

}  // namespace loadproof::cases
