#pragma once

#include <string>

#include <fmt/color.h>

namespace loadproof {

enum class Tone : std::uint8_t { good, doubtful, bad };

// Colours the words that sum a report up. By default it leaves them plain, so that no colour can reach a file.
struct Palette {
    bool is_coloured = false;

    [[nodiscard]] std::string operator()(Tone tone, std::string_view text) const {
        if (!is_coloured) return std::string(text);
        using enum fmt::terminal_color;
        const auto colour = tone == Tone::good ? green : (tone == Tone::bad ? red : yellow);
        return fmt::format(fmt::emphasis::bold | fmt::fg(colour), "{}", text);
    }
};

}  // namespace loadproof
