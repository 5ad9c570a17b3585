#include "io/text_file.hpp"

#include <algorithm>

namespace loadproof {

Result<void> TextFile::read(std::uint64_t offset, std::span<char> into) {
    const std::string_view rest = std::string_view(text_).substr(std::min(offset, text_.size()));
    if (into.size() > rest.size()) return refuse(Code::truncated, path(), "a read went past its end");
    std::ranges::copy(rest.substr(0, into.size()), into.begin());
    return {};
}

}  // namespace loadproof
