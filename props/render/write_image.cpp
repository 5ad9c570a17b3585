#include "render/write_image.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace loadproof::cases {
namespace {

constexpr std::uint64_t largest_file = (std::uint64_t{1} << 41U) - (1U << 30U);  // ext3 stops at 2 TiB.

bool write_stretch(int descriptor, const Node& node, std::uint64_t offset, std::uint64_t length) {
    std::string bytes(length, '\0');
    node.read(offset, bytes);
    for (std::string_view rest = bytes; !rest.empty();) {
        const ssize_t written = ::pwrite(descriptor, rest.data(), rest.size(), static_cast<off_t>(offset));
        if (written < 0) return false;
        rest.remove_prefix(static_cast<std::size_t>(written));
        offset += static_cast<std::uint64_t>(written);
    }
    return true;
}

bool write_file(const char* path, const Node& node) {
    const mode_t mode = node.kind == Node::Kind::unreadable_file ? 0 : 0666;
    const int descriptor = ::open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0) return false;
    const bool written = write_stretch(descriptor, node, 0, node.head.size()) &&
                         ::ftruncate(descriptor, static_cast<off_t>(node.size)) == 0 &&
                         std::ranges::all_of(node.stretches, [&](const Node::Stretch& stretch) {
                             return write_stretch(descriptor, node, stretch.offset, stretch.bytes);
                         });
    return ::close(descriptor) == 0 && written;
}

bool create(const std::filesystem::path& folder, const std::string& path, const Node& node) {
    const std::string full_path = folder.native() + '/' + path;
    switch (node.kind) {
        case Node::Kind::folder: return ::mkdir(full_path.c_str(), 0777) == 0;
        case Node::Kind::fifo: return ::mkfifo(full_path.c_str(), 0666) == 0;
        case Node::Kind::link: return ::symlink(relative_target(path, node).c_str(), full_path.c_str()) == 0;
        default: return write_file(full_path.c_str(), node);
    }
}

}  // namespace

bool can_be_written(const Image& image) {
    return std::ranges::none_of(image.nodes, [](const auto& entry) {
        const Node& node = entry.second;
        return node.size > largest_file || (node.kind == Node::Kind::unreadable_file && ::geteuid() == 0);
    });
}

void write_image(const Image& image, const std::filesystem::path& parent) {
    const std::filesystem::path folder = image.folder.empty() ? parent : parent / image.folder;
    if (!image.folder.empty() && ::mkdir(folder.c_str(), 0777) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot write " + folder.string());

    // A folder sorts before what it holds, and mkdir fails on a link, so nothing is ever written through one.
    for (const auto& [path, node] : image.nodes) {
        if (create(folder, path, node)) continue;
        throw std::system_error(errno, std::generic_category(), "cannot write " + (folder / path).string());
    }
}

std::string relative_target(const std::string& path, const Node& node) {
    std::string target;
    for (auto depth = std::ranges::count(path, '/'); depth > 0; --depth) target += "../";
    return node.target.empty() ? target + '.' : target + node.target;
}

}  // namespace loadproof::cases
