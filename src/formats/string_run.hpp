// A vocabulary is most of a GGUF's header, and all that an estimate needs of it is where it ends.
#pragma once

#include <cstdint>
#include <string_view>

namespace loadproof {

struct StringRun {
    std::uint64_t strings = 0;
    std::size_t bytes = 0;
};

// Strings that each start with a 64-bit length, from the start of the text: no more than `most`, and each of them
// whole. It may stop sooner than it must.
[[nodiscard]] StringRun whole_strings_in(std::string_view text, std::uint64_t most, bool is_swapped);

}  // namespace loadproof
