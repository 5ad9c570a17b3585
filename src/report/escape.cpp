#include "report/escape.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include <fmt/core.h>

namespace loadproof {
namespace {

struct Character {
    std::string_view bytes;
    std::optional<std::uint32_t> code_point;  // Null for one byte that is not UTF-8.
};

Character first_character(std::string_view text) {
    const auto lead = static_cast<std::uint8_t>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) return {.bytes = text.substr(0, 1), .code_point = lead};

    const Character invalid{.bytes = text.substr(0, 1)};
    if (length == 1 || length > 4 || length > text.size()) return invalid;
    std::uint32_t point = lead & (0x7FU >> length);
    for (const char c : text.substr(1, length - 1)) {
        const auto continuation = static_cast<std::uint8_t>(c);
        if (std::countl_one(continuation) != 1) return invalid;
        point = (point << 6U) | (continuation & 0x3FU);
    }
    constexpr std::array<std::uint32_t, 5> smallest_of_length{0, 0, 0x80, 0x800, 0x10000};
    const bool is_surrogate = point >= 0xD800 && point <= 0xDFFF;
    if (point < smallest_of_length.at(length) || point > 0x10FFFF || is_surrogate) return invalid;
    return {.bytes = text.substr(0, length), .code_point = point};
}

bool acts_on_a_display(std::uint32_t point) {
    const auto within = [point](std::uint32_t first, std::uint32_t last) { return point >= first && point <= last; };
    return within(0, 0x1F) || within(0x7F, 0x9F) || point == 0x61C || within(0x200E, 0x200F) ||
           within(0x2028, 0x202E) || within(0x2066, 0x2069) || within(0xFFFE, 0xFFFF);
}

template <class Escape>
std::string escaped(std::string_view text, const Escape& escape) {
    std::string result;
    while (!text.empty()) {
        const Character character = first_character(text);
        result += escape(character);
        text.remove_prefix(character.bytes.size());
    }
    return result;
}

std::string quoted_if_needed(std::string_view text) {
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:@%";
    if (text == "{}" || (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos)) {
        return std::string(text);
    }
    return fmt::format("'{}'", escaped(text, [](const Character& character) {
                           return character.bytes == "'" ? std::string_view(R"('\'')") : character.bytes;
                       }));
}

}  // namespace

std::string printable(std::string_view text) {
    return escaped(text, [](const Character& character) -> std::string {
        const auto point = character.code_point;
        if (point && !acts_on_a_display(*point)) return std::string(character.bytes);
        if (point && character.bytes.size() > 1) return fmt::format("\\u{:04x}", *point);
        return fmt::format("\\x{:02x}", static_cast<std::uint8_t>(character.bytes.front()));
    });
}

std::string json_string(std::string_view text) {
    return fmt::format("\"{}\"", escaped(text, [](const Character& character) -> std::string {
                           if (!character.code_point) return "\\ufffd";
                           const std::uint32_t point = *character.code_point;
                           if (acts_on_a_display(point)) return fmt::format("\\u{:04x}", point);
                           return fmt::format("{}{}", point == '"' || point == '\\' ? "\\" : "", character.bytes);
                       }));
}

std::string xml_text(std::string_view text) {
    return escaped(printable(text), [](const Character& character) -> std::string {
        if (!std::string_view("&<>\"'").contains(character.bytes)) return std::string(character.bytes);
        return fmt::format("&#{};", character.code_point.value_or(0));
    });
}

std::string shell_word(std::string_view text) {
    if (printable(text) == text) return quoted_if_needed(text);
    return fmt::format("$'{}'", escaped(text, [](const Character& character) {
                           const bool is_plain = printable(character.bytes) == character.bytes &&
                                                 character.bytes != "'" && character.bytes != "\\";
                           if (is_plain) return std::string(character.bytes);
                           std::string octal;
                           for (const char byte : character.bytes)
                               octal += fmt::format("\\{:03o}", static_cast<std::uint8_t>(byte));
                           return octal;
                       }));
}

// PowerShell takes curly quotes for straight ones.
std::string powershell_string(std::string_view text) {
    if (printable(text) == text) {
        return fmt::format("'{}'", escaped(text, [](const Character& character) {
                               const bool is_a_quote = std::string_view("'‘’‚‛").contains(character.bytes);
                               return fmt::format("{}{}", character.bytes, is_a_quote ? character.bytes : "");
                           }));
    }
    return fmt::format("\"{}\"", escaped(text, [](const Character& character) {
                           const std::uint32_t point = character.code_point.value_or(0xFFFD);
                           const bool is_special = std::string_view("\"$`“”„").contains(character.bytes);
                           if (character.code_point && !acts_on_a_display(point) && !is_special)
                               return std::string(character.bytes);
                           return fmt::format("`u{{{:x}}}", point);
                       }));
}

std::string powershell_word(std::string_view text) {
    constexpr std::string_view plain = R"(abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:\)";
    // It would cut "-a.b" in two, and may drop "--".
    const bool is_misread =
        text == "--" || (text.starts_with('-') && text.find_first_of(".:") != std::string_view::npos);
    const bool is_plain = !text.empty() && text.find_first_not_of(plain) == std::string_view::npos;
    return is_plain && !is_misread ? std::string(text) : powershell_string(text);
}

}  // namespace loadproof
