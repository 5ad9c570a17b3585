#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace loadproof {

// One tensor's entry in a safetensors header, before it is checked.
struct HeaderEntry {
    std::string_view name;
    std::string_view dtype;
    std::span<const std::uint64_t> shape;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
};

// Scans a header that is written just as the safetensors library writes it: ASCII, with no blanks or escapes and the
// fields in one order. That is quicker than parsing JSON. It judges nothing: it only stops at whatever else
// it meets, and the JSON parser then starts over.
class PlainHeader {
public:
    explicit PlainHeader(std::string_view text);

    [[nodiscard]] std::size_t most_entries() const { return most_entries_; }
    // False at the end, and where it stops short of that. The shape lasts until the next call.
    [[nodiscard]] bool next(HeaderEntry& entry);
    [[nodiscard]] bool is_finished() const { return is_finished_; }

private:
    // An entry's dtype and shape, with the text from its name to its offsets.
    struct Kind {
        std::string_view text;
        std::string_view dtype;
        std::vector<std::uint64_t> shape;
    };

    bool take_kind(HeaderEntry& entry);
    bool take_offsets(HeaderEntry& entry);
    bool take(std::string_view expected);
    bool take_string(std::string_view& text);
    bool take_number(std::uint64_t& number);
    bool take_shape(std::vector<std::uint64_t>& shape);
    bool take_metadata();

    std::string_view rest_;
    std::array<Kind, 2> kinds_;  // The last two, the later first.
    std::string_view last_end_text_ = "0";
    std::uint64_t last_end_ = 0;
    std::size_t most_entries_ = 0;
    bool is_finished_ = false;
};

}  // namespace loadproof
