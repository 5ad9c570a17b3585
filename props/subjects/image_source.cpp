#include "subjects/image_source.hpp"

#include <algorithm>

namespace loadproof::subjects {
namespace {

using cases::Node;

class NodeFile final : public File {
public:
    NodeFile(std::string path, Bytes size, const Node& node) : File(std::move(path), size), node_(&node) {}

    Result<void> read(std::uint64_t offset, std::span<char> into) override {
        if (offset > node_->size || into.size() > node_->size - offset) {
            return refuse(Code::truncated, path(), "a read went past its end");
        }
        node_->read(offset, into);
        return {};
    }

private:
    const Node* node_;
};

// The node at the end of the links, or what was met instead.
std::expected<const Node*, Entry::Kind> follow(const cases::Image& image, const std::string& start) {
    constexpr int most_links = 40;
    const std::string* path = &start;
    for (int links = 0; links < most_links; ++links) {
        const auto found = image.nodes.find(*path);
        if (found == image.nodes.end())
            return std::unexpected(links == 0 ? Entry::Kind::absent : Entry::Kind::dangling_link);
        if (found->second.kind != Node::Kind::link) return &found->second;
        path = &found->second.target;
    }
    return std::unexpected(Entry::Kind::link_loop);
}

}  // namespace

Result<Entry> ImageSource::stat(const std::string& path) {
    const auto node = follow(*image_, path);
    if (!node) return Entry{.kind = node.error()};
    if ((*node)->kind == Node::Kind::folder) return Entry{.kind = Entry::Kind::folder};
    if ((*node)->kind == Node::Kind::fifo) return Entry{.kind = Entry::Kind::special};
    return Entry{.kind = Entry::Kind::file, .size = (*node)->size};
}

Result<std::optional<std::string>> ImageSource::link_target(const std::string& path) {
    const auto found = image_->nodes.find(path);
    if (found == image_->nodes.end() || found->second.kind != Node::Kind::link) return std::nullopt;
    return found->second.target;
}

Result<std::vector<std::string>> ImageSource::list(const std::string& folder) {
    if (TRY(stat(folder)).kind == Entry::Kind::file)
        return refuse(Code::io_error, folder, "cannot list it: Not a directory");
    const std::string prefix = folder.empty() ? "" : folder + '/';
    std::vector<std::string> names;
    for (auto it = image_->nodes.lower_bound(prefix); it != image_->nodes.end() && it->first.starts_with(prefix);
         ++it) {
        const std::string_view rest = std::string_view(it->first).substr(prefix.size());
        if (!rest.contains('/')) names.emplace_back(rest);
    }
    return names;
}

Result<std::unique_ptr<File>> ImageSource::open_regular(const std::string& path) {
    const Node& node = *follow(*image_, path).value();
    if (node.kind == Node::Kind::unreadable_file)
        return refuse(Code::io_error, path, "cannot open it: Permission denied");
    return std::make_unique<NodeFile>(path, TRY(exact(Tally(node.size), path, "the file")), node);
}

}  // namespace loadproof::subjects
