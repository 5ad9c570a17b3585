#include "render/image.hpp"

#include <utility>

#include <fmt/core.h>

#include "case/paths.hpp"
#include "render/pattern.hpp"
#include "render/render_gguf.hpp"

namespace loadproof::cases {

Node Node::with_text(std::string text) {
    const std::uint64_t size = text.size();
    return {.head = std::move(text), .size = size};
}

Node Node::lfs_pointer_to(const Node& file) {
    return with_text(fmt::format("version https://git-lfs.github.com/spec/v1\noid sha256:{:064x}\nsize {}\n",
                                 scrambled(file.size), file.size));
}

Node Node::sign_in_page() {
    return with_text("<!doctype html>\n<title>Sign in</title>\n" + std::string(2000, ' ') + "<form></form>\n");
}

void Node::cut_to(std::uint64_t new_size) {
    size = new_size;
    head.resize(std::min<std::uint64_t>(head.size(), size));
    std::erase_if(stretches, [this](const Stretch& stretch) { return stretch.offset + stretch.bytes > size; });
}

void Node::read(std::uint64_t offset, std::span<char> into) const {
    const std::size_t copied = offset < head.size() ? head.copy(into.data(), into.size(), offset) : 0;
    std::ranges::fill(into.subspan(copied), '\0');
    for (const Stretch& stretch : stretches) {
        const std::uint64_t start = std::max(offset, stretch.offset);
        const std::uint64_t end = std::min(offset + into.size(), stretch.offset + stretch.bytes);
        if (start >= end) continue;
        write_pattern(stretch.pattern_key, stretch.pattern_offset + start - stretch.offset,
                      into.subspan(start - offset, end - start));
    }
}

void Image::add(const std::string& path, Node node) {
    for (std::size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
        nodes.try_emplace(path.substr(0, end), Node{.kind = Node::Kind::folder});
    }
    nodes.insert_or_assign(path, std::move(node));
}

std::optional<std::string> Image::resolved(std::string path) const {
    int links_left = 40;  // As in Linux.
    for (std::size_t end = 0; end < path.size();) {
        end = std::min(path.find('/', end + 1), path.size());
        const auto step = nodes.find(std::string_view(path).substr(0, end));
        if (step == nodes.end()) break;
        if (step->second.kind != Node::Kind::link) continue;
        if (--links_left < 0) return std::nullopt;
        path.replace(0, std::exchange(end, 0), step->second.target);
        if (path.starts_with('/')) path.erase(0, 1);
    }
    return path;
}

const Node* Image::node_behind(const std::string& path) const {
    auto found = nodes.find(path);
    if (found != nodes.end() && found->second.kind != Node::Kind::link) return &found->second;
    const auto real = resolved(path);
    found = real ? nodes.find(*real) : nodes.end();
    return found == nodes.end() ? nullptr : &found->second;
}

std::vector<std::string> Image::names_in(const std::string& folder_path) const {
    std::string prefix = resolved(folder_path).value_or(folder_path);
    if (!prefix.empty()) prefix += '/';
    std::vector<std::string> names;
    for (auto it = nodes.lower_bound(prefix); it != nodes.end() && it->first.starts_with(prefix); ++it) {
        const std::string_view rest = std::string_view(it->first).substr(prefix.size());
        if (!rest.contains('/')) names.emplace_back(rest);
    }
    return names;
}

std::string Image::path_of_model() const { return inside(folder, named_file); }

void Image::name_by_link(const std::string& path) { add(path, Node::link_to(std::exchange(named_file, path))); }

Image render(const Case& example) {
    Image image = std::visit([&](const auto& model) { return render(model, example); }, example.model);
    image.folder = example.folder;
    if (!example.decoder) return image;
    if (const SafetensorsModel* model = example.safetensors(); model != nullptr && example.body() == nullptr) {
        const bool is_for_exllama = model->circumstances.loading == Loading::other_engine;
        image.add(example.decoder->wording == Wording::params ? "params.json" : "config.json",
                  Node::with_text(decoder_config(*example.decoder, is_for_exllama)));
    }
    if (example.request.cache->with_draft) add_draft_model(image, example);
    return image;
}

std::shared_ptr<const Image> image_of(const Case& example) {
    // A manifest is as large as its image, so it is not worth a copy.
    if (example.manifest() != nullptr) return std::make_shared<const Image>(render(example));

    thread_local Case last;
    thread_local std::shared_ptr<const Image> image;
    last.launch = example.launch;  // It is drawn for the files, and changes none.
    if (!image || last != example) {
        image.reset();
        last = example;
        image = std::make_shared<const Image>(render(example));
    }
    return image;
}

}  // namespace loadproof::cases
