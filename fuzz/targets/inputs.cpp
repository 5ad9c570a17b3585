#include "fuzz/targets/inputs.hpp"

#include <cerrno>

#include "core/text.hpp"
#include "subjects/image_source.hpp"

namespace loadproof::fuzz {
namespace {

using cases::Node;

constexpr std::string_view member_mark = "\n@@ ";

Node with_zeros(std::string head, std::uint64_t zeros) {
    Node file = Node::with_text(std::move(head));
    file.size = std::min(file.size + std::min(zeros, Bytes::limit), Bytes::limit - 1);
    return file;
}

class FuzzedSource final : public Source {
public:
    explicit FuzzedSource(const cases::Image& image) : image_(&image), plain_(image) {}

    [[nodiscard]] std::string name() const override { return plain_.name(); }
    Result<Entry> stat(const std::string& path) override { return plain_.stat(path); }
    Result<std::vector<std::string>> list(const std::string& folder) override { return plain_.list(folder); }

private:
    Result<std::unique_ptr<File>> open_regular(const std::string& path) override {
        return std::make_unique<FuzzedFile>(path, *image_->node_behind(path));
    }

    const cases::Image* image_;
    subjects::ImageSource plain_;
};

}  // namespace

std::uint64_t take_number(std::string_view& input, std::size_t bytes) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < bytes && !input.empty(); ++i, input.remove_prefix(1)) {
        value |= std::uint64_t{static_cast<std::uint8_t>(input.front())} << (8 * i);
    }
    return value;
}

std::string number_bytes(std::uint64_t value, std::size_t bytes) {
    std::string text;
    for (std::size_t i = 0; i < bytes; ++i) text += static_cast<char>(value >> (8 * i));
    return text;
}

Node sparse_file(std::string_view input) {
    const std::uint64_t zeros = take_number(input);
    return with_zeros(std::string(input), zeros);
}

std::string as_sparse_input(const Node& file) { return number_bytes(file.size - file.head.size()) + file.head; }

Node sparse_shard(std::string_view input) {
    Node file = sparse_file(input);
    if (file.head.starts_with(number_bytes(0))) file.head.replace(0, 8, number_bytes(file.head.size() - 8));
    return file;
}

cases::Image unpacked(std::string_view archive) {
    cases::Image image;
    for (std::size_t start = archive.find(member_mark); start != std::string_view::npos;) {
        const std::size_t end = archive.find(member_mark, start + 1);
        const std::string_view member = archive.substr(start, end - start).substr(member_mark.size());
        const std::string_view title = member.substr(0, member.find('\n'));
        const std::string text(member.substr(std::min(title.size() + 1, member.size())));
        const std::size_t space = std::min(title.rfind(' '), title.size());
        const std::string name(title.substr(0, space));
        const auto zeros = parse_digits(trimmed(title.substr(space)));
        start = end;

        const auto steps = split(name, '/');
        const bool is_plain = !name.empty() && !name.starts_with('/') && !name.ends_with('/') && !name.contains("//") &&
                              std::ranges::count(steps, ".") + std::ranges::count(steps, "..") == 0;
        if (is_plain)
            image.add(name, zeros ? with_zeros(number_bytes(text.size()) + text, *zeros) : Node::with_text(text));
    }
    return image;
}

std::string as_archive(const cases::Image& image) {
    std::string archive;
    for (const auto& [path, node] : image.nodes) {
        if (node.kind != Node::Kind::file) continue;
        const bool is_shard = node.head.size() > 8 && node.head[8] == '{' && node.head[7] == 0;
        archive +=
            is_shard ? fmt::format("{}{} {}\n{}", member_mark, path, node.size - node.head.size(), node.head.substr(8))
                     : fmt::format("{}{} text\n{}", member_mark, path, node.head);
    }
    return archive;
}

ReadSystemFile system_files_in(std::string_view input) {
    return [input](const std::string& path) -> SystemText {
        const std::string title = path.substr(path.rfind('/') + 1) + '\n';
        for (const std::string_view piece : split(input, '\0')) {
            if (!piece.starts_with(title)) continue;
            const std::string_view text = piece.substr(title.size());
            if (text.starts_with('!'))
                return std::unexpected(static_cast<int>(parse_digits(text.substr(1, 2)).value_or(EIO)));
            return std::string(text);
        }
        return std::unexpected(ENOENT);
    };
}

FuzzedFile::FuzzedFile(std::string path, Node node)
    : File(std::move(path), Bytes::of(node.size).value_or(0_B)), node_(std::move(node)) {}

Result<void> FuzzedFile::read(std::uint64_t offset, std::span<char> into) {
    if (offset + into.size() > node_.size) throw std::logic_error("a parser read past the end of its file");
    if (offset + into.size() > node_.head.size() + 16'384)
        return refuse(Code::io_error, path(), "read far into its zeros");
    node_.read(offset, into);
    return {};
}

std::unique_ptr<Source> fuzzed_source(const cases::Image& image) { return std::make_unique<FuzzedSource>(image); }

}  // namespace loadproof::fuzz
