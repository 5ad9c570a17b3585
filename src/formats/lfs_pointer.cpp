#include "formats/lfs_pointer.hpp"

#include "core/text.hpp"

namespace loadproof {

Result<std::optional<Bytes>> read_lfs_pointer(File& file) {
    if (file.size() > largest_lfs_pointer) return std::nullopt;
    const std::string text = TRY(read_start(file, largest_lfs_pointer.count()));
    if (!text.starts_with("version https://git-lfs")) return std::nullopt;

    constexpr std::string_view size_key = "size ";
    std::vector<std::string_view> sizes;
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with(size_key)) sizes.push_back(trimmed(line.substr(size_key.size())));
    }
    // Without the final newline, digits may have been cut off.
    if (sizes.size() != 1 || !text.ends_with('\n') || sizes.front().empty() ||
        sizes.front().find_first_not_of("0123456789") != std::string_view::npos) {
        return refuse(Code::lfs_pointer, file.path(), "it is a damaged Git LFS pointer, with no one whole size line");
    }
    const Tally declared(parse_digits(sizes.front()).value_or(Bytes::limit));
    return TRY(exact(declared, file.path(), "the size that this Git LFS pointer declares"));
}

}  // namespace loadproof
