#include "render/render_safetensors.hpp"

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

using enum DamageKind;

void store(Image& image, const Shard& shard, Node file) {
    if (shard.storage == Storage::file) return image.add(shard.path, std::move(file));
    if (shard.storage == Storage::lfs_pointer) return image.add(shard.path, Node::lfs_pointer_to(file));

    std::string target = fmt::format("blobs/{}", image.nodes.size());
    image.add(target, std::move(file));
    if (shard.storage == Storage::link_chain) {
        image.add(target + "-link", Node::link_to(target));
        target += "-link";
    }
    image.add(shard.path, Node::link_to(target));
}

// What a damage puts in the place of a whole file.
std::optional<Node> stand_in(DamageKind damage, const std::string& path, const Node& file) {
    switch (damage) {
        case index_dangling_link:
        case shard_dangling_link: return Node::link_to("blobs/gone");
        case index_link_loop:
        case shard_link_loop: return Node::link_to(path);
        case index_is_a_folder:
        case shard_is_a_folder: return Node{.kind = Node::Kind::folder};
        case index_is_a_fifo:
        case shard_is_a_fifo: return Node{.kind = Node::Kind::fifo};
        case index_unreadable:
        case shard_unreadable: return Node{.kind = Node::Kind::unreadable_file, .head = file.head, .size = file.size};
        case shard_is_a_pointer: return Node::lfs_pointer_to(file);
        case shard_is_a_page: return Node::sign_in_page();
        case shard_under_ten_bytes: return file;
        default: return std::nullopt;
    }
}

void add_shard(Image& image, const Shard& shard, const SafetensorsModel& model, std::optional<DamageKind> damage) {
    Node file = render_shard(shard, model, damage);
    image.model_files.push_back({shard.path, file.size});
    image.tensor_bytes += static_cast<std::uint64_t>(payload_bytes(shard));
    for (const Tensor& tensor : shard.tensors) image.tensor_count += tensor.copies;

    if (damage == shard_missing || damage == numbered_shard_missing || damage == no_shards) return;
    if (damage == shard_downloading) image.add(shard.path + ".aria2", Node::with_text("\1"));
    if (damage == parent_step) image.add("up", {.kind = Node::Kind::folder});
    if (auto other = damage ? stand_in(*damage, shard.path, file) : std::nullopt) {
        return image.add(shard.path, std::move(*other));
    }
    store(image, shard, std::move(file));
}

std::optional<DamageKind> damage_to_every_shard(const Case& example) {
    if (example.has(index_of_another_upload)) return shard_missing;
    return example.has(no_shards) || example.has(only_pickle) ? std::optional(no_shards) : std::nullopt;
}

Image render_files(const SafetensorsModel& model, const Case& example) {
    const auto damage_to = [&example](Scope scope, std::size_t target) -> std::optional<DamageKind> {
        const auto& damage = example.damage;
        if (damage && damage->facts().scope == scope && damage->target == target) return damage->kind;
        return std::nullopt;
    };

    Image image;
    for (std::size_t i = 0; i < model.shards.size(); ++i) {
        add_shard(image, model.shards[i], model,
                  damage_to_every_shard(example).or_else([&] { return damage_to(Scope::shard, i); }));
    }
    for (const Shard& stray : model.strays) store(image, stray, render_shard(stray, model, std::nullopt));

    if (model.index != Index::absent) {
        const std::string path(index_name);
        image.indexed_bytes = image.tensor_bytes;
        Node index = Node::with_text(render_index(model, example, image));
        const auto damage = damage_to(Scope::index, 0);
        auto other = damage ? stand_in(*damage, path, index) : std::nullopt;
        image.add(path, other ? std::move(*other) : std::move(index));
    }
    if (example.request.named == Named::index) image.named_file = index_name;
    if (example.request.named >= Named::last_file) image.named_file = model.shards.back().path;
    if (example.request.named == Named::link) image.name_by_link("links/current.safetensors");
    return image;
}

}  // namespace

Image render(const SafetensorsModel& model, const Case& example) {
    Image image;
    if (const Body* body = example.body()) {
        image = render_files(with_whole_tensors(example), example);
        image.add("config.json", Node::with_text(whole_config(example)));
        add_extra_files(image, example);
        if (body->quantisation == Quantisation::nvfp4)
            image.add("hf_quant_config.json", Node::with_text(modelopt_config(example)));
        if (body->has_tokenizer) add_tokenizer_files(image, body->vocabulary);
    } else if (model.experts) {
        image = render_files(with_experts_dealt(example), example);
        add_configs(image, example);
    } else if (model.circumstances == Circumstances()) {
        image = render_files(model, example);
    } else {
        const SafetensorsModel whole = with_tensors_of_its_circumstances(model);
        image = render_files(whole, example);
        add_circumstances(image, whole);
    }
    if (example.damage) add_damage_beside(image, model, example.damage->kind);
    add_surroundings(image, example);
    return image;
}

}  // namespace loadproof::cases
