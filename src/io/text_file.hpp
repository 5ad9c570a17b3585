#pragma once

#include <string>

#include "io/source.hpp"

namespace loadproof {

// A file that is already in memory.
class TextFile final : public File {
public:
    TextFile(std::string path, std::string text)
        : File(std::move(path), Bytes::of(text.size()).value_or(0_B)), text_(std::move(text)) {}

    [[nodiscard]] Result<void> read(std::uint64_t offset, std::span<char> into) override;

private:
    std::string text_;
};

}  // namespace loadproof
