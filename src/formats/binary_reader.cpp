#include "formats/binary_reader.hpp"

#include "core/text.hpp"
#include "formats/string_run.hpp"

namespace loadproof {

std::string_view BinaryReader::buffered() const {
    const std::string_view window(window_.data(), window_.size());
    return window.substr(std::min(position_ - window_start_, window.size()));
}

Result<void> BinaryReader::expect(std::uint64_t count, std::uint64_t item_bytes) const {
    const std::uint64_t size = file_->size().count();
    if (count > (size - position_) / item_bytes) {
        return refuse(Code::truncated, path(), "its header needs {} × {} more at byte {}, but the file has only {}",
                      grouped(count), counted(item_bytes, "byte"), grouped(position_), grouped(size));
    }
    if (count > (most_bytes_ - position_) / item_bytes) {
        return refuse(Code::over_limit, path(), "its header is longer than {} bytes", grouped(most_bytes_));
    }
    return {};
}

Result<std::string_view> BinaryReader::bytes(std::uint64_t length) {
    if (buffered().size() < length) {
        TRY(expect(length));
        // The window starts small for small headers. It grows once, since every fresh page costs more than a read.
        constexpr std::uint64_t small_window = 4096;
        constexpr std::uint64_t large_window = 65'536;
        const std::uint64_t wanted = std::max(length, position_ < 2 * small_window ? small_window : large_window);
        window_.resize(std::min(wanted, std::min(file_->size().count(), most_bytes_) - position_));
        window_start_ = position_;
        TRY(file_->read(window_start_, window_));
    }
    const std::string_view taken = buffered().substr(0, length);
    position_ += length;
    return taken;
}

Result<void> BinaryReader::skip(std::uint64_t count, std::uint64_t item_bytes) {
    TRY(expect(count, item_bytes));
    position_ += count * item_bytes;
    return {};
}

Result<void> BinaryReader::skip_strings(std::uint64_t count) {
    TRY(expect(count, sizeof(std::uint64_t)));
    while (count > 0) {
        const StringRun run = whole_strings_in(buffered(), count, swapped_);
        position_ += run.bytes;
        count -= run.strings;
        if (count == 0) break;
        TRY(skip(TRY(number<std::uint64_t>())));
        --count;
    }
    return {};
}

}  // namespace loadproof
