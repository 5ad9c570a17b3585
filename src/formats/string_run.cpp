#include "formats/string_run.hpp"

#include <bit>
#include <cstring>

namespace loadproof {
namespace {

constexpr std::size_t string_length_bytes = sizeof(std::uint64_t);

template <bool IsSwapped>
class StringWalk {
public:
    StringWalk(std::string_view text, std::size_t start) : text_(text), at_(start) {}

    [[nodiscard]] static std::uint64_t length_at(std::string_view text, std::size_t at) {
        std::uint64_t length = 0;
        std::memcpy(&length, &text[at], sizeof length);
        return IsSwapped ? std::byteswap(length) : length;
    }

    // False, with no step taken, unless the next string is there whole.
    bool step() {
        const std::size_t content = at_ + string_length_bytes;
        if (content > text_.size()) return false;
        const std::uint64_t length = length_at(text_, at_);
        if (length > text_.size() - content) return false;
        at_ = content + length;
        ++strings_;
        return true;
    }

    StringRun finish(std::uint64_t most) {
        while (strings_ < most && step()) {
        }
        return {.strings = strings_, .bytes = at_};
    }

private:
    std::string_view text_;
    std::size_t at_;
    std::uint64_t strings_ = 0;
};

// Where a string seems to start, near the middle: at what looks like a token's length. The end where there is none.
template <bool IsSwapped>
std::size_t likely_start_in(std::string_view text) {
    for (std::size_t at = text.size() / 2; at + string_length_bytes <= text.size(); ++at) {
        const std::uint64_t length = StringWalk<IsSwapped>::length_at(text, at);
        if (length > 0 && length < 256) return at;
    }
    return text.size();
}

// Each string's place waits for the length before it, so one walk leaves the processor idle. A second starts at a
// guess, and counts only if the first ends just there.
template <bool IsSwapped>
StringRun run_in(std::string_view text, std::uint64_t most) {
    const bool may_end_here = most < text.size() / string_length_bytes;
    if (may_end_here) return StringWalk<IsSwapped>(text, 0).finish(most);

    const std::size_t guess = likely_start_in<IsSwapped>(text);
    StringWalk<IsSwapped> front(text.substr(0, guess), 0);
    StringWalk<IsSwapped> back(text, guess);
    while (front.step() && back.step()) {
    }
    const StringRun first = front.finish(most);
    if (first.bytes != guess) return first;
    const StringRun second = back.finish(most);
    return {.strings = first.strings + second.strings, .bytes = second.bytes};
}

}  // namespace

StringRun whole_strings_in(std::string_view text, std::uint64_t most, bool is_swapped) {
    return is_swapped ? run_in<true>(text, most) : run_in<false>(text, most);
}

}  // namespace loadproof
