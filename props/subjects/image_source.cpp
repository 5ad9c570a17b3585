#include "subjects/image_source.hpp"

#include "io/subfolder.hpp"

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

}  // namespace

Result<Entry> ImageSource::stat(const std::string& path) {
    const Node* node = image_->node_behind(path);
    if (node == nullptr) {
        const auto real = image_->resolved(path);
        if (!real) return Entry{.kind = Entry::Kind::link_loop};
        if (real->empty()) return Entry{.kind = Entry::Kind::folder};
        return Entry{.kind = TRY(link_target(path)) ? Entry::Kind::dangling_link : Entry::Kind::absent};
    }
    if (node->kind == Node::Kind::folder) return Entry{.kind = Entry::Kind::folder};
    if (node->kind == Node::Kind::fifo) return Entry{.kind = Entry::Kind::special};
    return Entry{.kind = Entry::Kind::file, .size = node->size};
}

Result<std::optional<std::string>> ImageSource::link_target(const std::string& path) {
    const std::string folder = image_->resolved(std::string(folder_of(path))).value_or(path);
    const auto found = image_->nodes.find(path_in(folder, base_name_of(path)));
    if (found == image_->nodes.end() || found->second.kind != Node::Kind::link) return std::nullopt;
    return found->second.target;
}

Result<std::vector<std::string>> ImageSource::list(const std::string& folder) {
    if (TRY(stat(folder)).kind == Entry::Kind::file)
        return refuse(Code::io_error, folder, "cannot list it: Not a directory");
    return image_->names_in(folder);
}

Result<std::unique_ptr<File>> ImageSource::open_regular(const std::string& path) {
    const Node& node = *image_->node_behind(path);
    if (node.kind == Node::Kind::unreadable_file)
        return refuse(Code::io_error, path, "cannot open it: Permission denied");
    return std::make_unique<NodeFile>(path, TRY(exact(Tally(node.size), path, "the file")), node);
}

}  // namespace loadproof::subjects
