#include "render/image.hpp"

#include <utility>

#include <fmt/format.h>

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

void Image::name_by_link(const std::string& path) { add(path, Node::link_to(std::exchange(named_file, path))); }

Image render(const Case& example) {
    Image image = std::visit([&](const auto& model) { return render(model, example); }, example.model);
    if (!example.decoder) return image;
    if (const SafetensorsModel* model = example.safetensors()) {
        const bool is_for_exllama = model->circumstances.loading == Loading::other_engine;
        image.add(example.decoder->wording == Wording::params ? "params.json" : "config.json",
                  Node::with_text(decoder_config(*example.decoder, is_for_exllama)));
    }
    if (example.request.cache->with_draft) add_draft_model(image);
    return image;
}

}  // namespace loadproof::cases
