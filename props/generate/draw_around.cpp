// Cases around a real model: the same tensors in other files, with other neighbours, and with damage.
#include <algorithm>

#include "case/model_facts.hpp"
#include "generate/generators.hpp"
#include "manifest/open_model.hpp"

namespace loadproof::cases {
namespace {

void rearrange(Draw& draw, OpenModel& model, bool needs_two_files) {
    using enum Feature;
    const bool is_gguf = model.rest.format == Format::gguf;
    const bool may_be_several = draw.allows(is_gguf ? split : several_files);
    const std::uint64_t most = draw.wants(many_shards, 8) ? 200 : 8;
    model.deal_into((may_be_several ? draw.up_to(most) : 1) + (needs_two_files ? 1 : 0));
    for (OpenFile& file : model.files) {
        if (draw.wants(link, 6)) file.blob = "dealt-blobs/" + file.name.substr(0, file.name.find('.'));
        if (!is_gguf && draw.wants(subfolder, 4)) file.name.insert(0, "dealt/");
    }
    if (is_gguf || !draw.wants(unindexed_file, 4)) return;
    model.rest.files.push_back(model.files.front().content.value());
    model.rest.files.back().path = model.path_of("left-over.safetensors");
}

void overwrite(ListedFile& file, std::size_t at, std::string_view bytes) {
    Node node = render(file);
    file = {.size = node.size, .text = std::move(node.head.replace(at, bytes.size(), bytes))};
}

void damage_a_file(Draw& draw, OpenModel& model, DamageKind kind) {
    using enum DamageKind;
    OpenFile& file = model.files[draw.below(model.files.size())];
    ListedFile& content = file.content.value();
    const Node intact = render(content);
    const std::uint64_t payload = std::max<std::uint64_t>(intact.size - intact.head.size(), 64) - 63;
    switch (kind) {
        case shard_missing:
        case part_missing: return file.content.reset();
        case shard_dangling_link: content = {.kind = ListedFile::Kind::link, .target = "dealt-blobs/gone"}; break;
        case shard_is_a_folder: content = {.kind = ListedFile::Kind::folder}; break;
        case shard_is_a_pointer:
        case part_is_a_pointer: content = {.text = Node::lfs_pointer_to(intact).head}; break;
        case shard_one_byte_short:
        case part_one_byte_short: content.cut = draw.up_to(payload); break;
        case shard_cut_in_header:
        case part_cut_in_header: content.size = draw.between(10, intact.head.size() - 1); break;
        case shard_trailing_byte: content.size = intact.size + 1; break;
        case header_not_json: return overwrite(content, intact.head.size() - 1, ",");
        case wrong_magic: return overwrite(content, 0, "GGML");
        case version_4: return overwrite(content, 4, "\4");
        case tensor_not_in_its_shard: file.indexed.insert("damaged"); break;
        default: break;
    }
}

}  // namespace

Traits damages_drawn_around_a_model() {
    using enum DamageKind;
    return traits_from({index_cut_short, shard_missing, shard_dangling_link, shard_is_a_folder, shard_is_a_pointer,
                        shard_one_byte_short, shard_cut_in_header, shard_trailing_byte, header_not_json,
                        tensor_not_in_its_shard, part_missing, part_is_a_pointer, part_one_byte_short,
                        part_cut_in_header, wrong_magic, version_4});
}

Manifest draw_around(Draw& draw, const Manifest& real, const DamageFacts* damage) {
    if (damage == nullptr && draw.below(4) == 0) return real;
    OpenModel model(real);
    if (damage == nullptr) {
        rearrange(draw, model, false);
        return std::move(model).closed();
    }

    const bool lacks_an_index = real.format == Format::safetensors && model.index.empty();
    if (lacks_an_index || damage->needs == Needs::split || draw.one_in(2))
        rearrange(draw, model, damage->needs == Needs::split);
    damage_a_file(draw, model, damage->kind);
    const std::string index = model.index;
    Manifest damaged = std::move(model).closed();
    for (ListedFile& file : damaged.files) {
        if (file.path == index && damage->kind == DamageKind::index_cut_short)
            file.cut = draw.between(2, file.text.size());
    }
    return damaged;
}

}  // namespace loadproof::cases
