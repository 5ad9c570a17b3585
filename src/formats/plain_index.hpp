#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/source.hpp"

namespace loadproof {

// Scans the weight map of an index that is written as Python writes one: ASCII, with no escapes. It holds only a piece
// of the file at a time, where the JSON parser would take several times the file's size. Like PlainHeader it judges
// nothing: it stops at whatever else it meets, and the JSON parser then starts over.
class PlainIndex {
public:
    // Both views last until the next entry is asked for.
    struct Entry {
        std::string_view tensor;
        std::optional<std::string_view> file;  // Null where it is the last entry's.
    };

    // Null where the map does not start early and plainly.
    [[nodiscard]] static Result<std::optional<PlainIndex>> open(File& file);

    // Hands what follows the middle of the file to a scanner of its own, and will stop where that one starts. It is a
    // guess that an entry starts there. Null for a short file, and where none seems to.
    [[nodiscard]] Result<std::optional<PlainIndex>> split_off_second_half();

    // Whether the last entry led just up to the second half, which shows that the guess was right.
    [[nodiscard]] bool has_met_second_half() const;

    // False at the map's end, and where it stops short of that.
    [[nodiscard]] Result<bool> next(Entry& entry);

    // Once the map has ended: the whole text with that left empty, if no other key in it could be the weight map.
    [[nodiscard]] std::optional<std::string> all_but_the_map() const;

private:
    explicit PlainIndex(File& file) : file_(&file), end_(file.size().count()) {}

    [[nodiscard]] Result<void> read_more();
    [[nodiscard]] std::string_view rest() const { return std::string_view(piece_).substr(taken_); }

    File* file_;
    std::uint64_t end_;
    std::uint64_t bytes_read_ = 0;
    std::string before_map_;
    std::string piece_;
    std::string last_ending_;  // What followed the last tensor's name, up to the next one.
    std::size_t taken_ = 0;
    bool is_plain_ = true;
    bool has_ended_ = false;
};

}  // namespace loadproof
