#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "io/source.hpp"

namespace loadproof {

// Reads a header of unknown length front to back through a small window. Every step is checked against the end of
// the file (`truncated`) and a limit (`over_limit`) before anything is reserved.
class BinaryReader {
public:
    BinaryReader(File& file, std::uint64_t most_bytes) : file_(&file), most_bytes_(most_bytes) {}

    void set_byte_order(std::endian order) { swapped_ = order != std::endian::native; }

    [[nodiscard]] const std::string& path() const { return file_->path(); }
    [[nodiscard]] std::uint64_t position() const { return position_; }

    // The view lasts until the next call.
    [[nodiscard]] Result<std::string_view> bytes(std::uint64_t length);

    template <std::unsigned_integral T>
    [[nodiscard]] Result<T> number() {
        return decoded<T>(TRY(bytes(sizeof(T))));
    }

    // Refuses unless `count` items of `item_bytes` each can follow.
    [[nodiscard]] Result<void> expect(std::uint64_t count, std::uint64_t item_bytes = 1) const;

    [[nodiscard]] Result<void> skip(std::uint64_t count, std::uint64_t item_bytes = 1);

    // Skips strings that each start with a 64-bit length.
    [[nodiscard]] Result<void> skip_strings(std::uint64_t count);

private:
    template <std::unsigned_integral T>
    [[nodiscard]] T decoded(std::span<const char> bytes) const {
        T value = 0;
        std::memcpy(&value, bytes.data(), sizeof value);
        return swapped_ ? std::byteswap(value) : value;
    }

    // What the window holds from the position on.
    [[nodiscard]] std::string_view buffered() const;

    File* file_;
    std::uint64_t most_bytes_;
    std::uint64_t position_ = 0;
    std::uint64_t window_start_ = 0;
    std::vector<char> window_;
    bool swapped_ = false;
};

}  // namespace loadproof
