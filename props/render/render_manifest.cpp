#include <algorithm>
#include <bit>

#include "render/gguf_writer.hpp"
#include "render/image.hpp"
#include "render/render_safetensors.hpp"

namespace loadproof::cases {
namespace {

Node render_listed_gguf(const ListedFile& file) {
    GgufWriter writer(false);
    std::uint64_t alignment = 32;
    for (const ListedKey& key : file.keys) {
        writer.add(key);
        if (key.name == "general.alignment" && std::has_single_bit(key.value)) alignment = key.value;
    }
    std::vector<GgufTensor> tensors;
    for (const auto& [name, type, shape] : file.tensors) {
        tensors.push_back(gguf_tensor(name, type, shape.empty() ? std::vector<std::uint64_t>{1} : shape));
        tensors.back().shape = shape;
    }
    auto [node, content_end] = writer.finish({}, tensors, alignment);
    if (file.cut > 0) node.size = content_end;  // A cut in the last padding would take nothing away.
    return std::move(node);
}

Node with_its_content(const ListedFile& file) {
    using Kind = ListedFile::Kind;
    switch (file.kind) {
        case Kind::safetensors: return render_listed_shard(file.tensors);
        case Kind::gguf: return render_listed_gguf(file);
        case Kind::folder: return {.kind = Node::Kind::folder};
        case Kind::link: return Node::link_to(file.target);
        case Kind::fifo: return {.kind = Node::Kind::fifo};
        case Kind::unreadable_file: return {.kind = Node::Kind::unreadable_file};
        case Kind::file: break;
    }
    return Node::with_text(file.text);
}

}  // namespace

Node render(const ListedFile& file) {
    Node node = with_its_content(file);
    const std::uint64_t size = file.size.value_or(node.size);
    node.cut_to(size - std::min(size, file.cut));
    return node;
}

Image render(const Manifest& manifest, const Case& /*example*/) {
    Image image{.named_file = manifest.model};
    for (const ListedFile& file : manifest.files) image.add(file.path, render(file));
    return image;
}

}  // namespace loadproof::cases
