#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace loadproof {

enum class Tone : std::uint8_t { good, doubtful, bad };

// Colours the words that sum a report up. By default it leaves them plain, so that no colour can reach a file.
struct Palette {
    bool is_coloured = false;

    [[nodiscard]] std::string operator()(Tone tone, std::string_view text) const {
        if (!is_coloured) return std::string(text);
        const std::string_view colour = tone == Tone::good ? "32" : (tone == Tone::bad ? "31" : "33");
        return std::string("\x1b[1m\x1b[").append(colour).append("m").append(text).append("\x1b[0m");
    }
};

}  // namespace loadproof
