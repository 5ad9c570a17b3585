#include "oracle/extents.hpp"

#include <algorithm>
#include <cctype>

#include "case/model_facts.hpp"
#include "oracle/truth.hpp"

namespace loadproof::cases {
namespace {

void measure(Extents& extents, const SafetensorsModel& model) {
    using enum Extent;
    extents.reach(files, model.shards.size());
    if (model.experts) extents.reach(experts, model.experts->experts);
    if (model.experts) extents.reach(layers, model.experts->layers + model.experts->leading_dense);
    std::uint64_t tensor_count = 0;
    for (const Shard& shard : model.shards) {
        extents.reach(path_length, shard.path.size());
        extents.reach(folder_depth, static_cast<std::uint64_t>(std::ranges::count(shard.path, '/')));
        for (const Tensor& tensor : shard.tensors) {
            constexpr std::string_view stack = "model.layers.";
            tensor_count += tensor.copies;
            extents.reach(name_length, tensor.name.size());
            extents.reach(dimensions, tensor.shape.size());
            if (tensor.name.starts_with(stack))
                extents.reach(layers, std::strtoull(&tensor.name[stack.size()], nullptr, 10) + 1);
        }
    }
    extents.reach(tensors, tensor_count);
}

void measure(Extents& extents, const GgufModel& model) {
    using enum Extent;
    extents.reach(files, model.parts);
    extents.reach(vocabulary, model.vocabulary);
    extents.reach(keys, model.extra_keys);
    for (const ListedTensor& tensor : model.extra_tensors) {
        extents.reach(name_length, tensor.name.size());
        extents.reach(dimensions, tensor.shape.size());
    }
}

// What can be told without rendering, which is quick enough for every case.
Extents described_extents_of(const Case& example) {
    using enum Extent;
    Extents extents;
    if (example.safetensors() != nullptr) measure(extents, *example.safetensors());
    if (example.gguf() != nullptr) measure(extents, *example.gguf());
    if (const Geometry* geometry = example.geometry()) {
        extents.reach(layers, geometry->layers.size());
        extents.reach(experts, geometry->experts);
    }
    if (example.decoder) extents.reach(layers, example.decoder->blocks.size());
    if (example.body() != nullptr) extents.reach(vocabulary, example.body()->vocabulary);
    if (example.serving) extents.reach(context, example.request.cache->context);
    return extents;
}

Traits traits_of_a_folder(std::string_view name) {
    using enum Feature;
    Traits traits;
    traits[trait_of(long_folder)] = name.size() > 100;
    for (const char c : name) {
        const auto byte = static_cast<unsigned char>(c);
        if (std::isalnum(byte) != 0 || c == '-' || c == '_') continue;
        Feature feature = byte >= 0x80 ? foreign_folder : punctuated_folder;
        if (c == ' ') feature = space_in_folder;
        if (c == '\'') feature = quote_in_folder;
        if (c == '.') feature = dotted_folder;
        traits.set(trait_of(feature));
    }
    return traits;
}

}  // namespace

void Extents::reach(Extent extent, std::uint64_t value) {
    std::uint64_t& so_far = most.at(std::to_underlying(extent));
    so_far = std::max(so_far, value);
}

void Extents::reach(const Extents& other) {
    for (std::size_t i = 0; i < most.size(); ++i) reach(static_cast<Extent>(i), other.most.at(i));
}

Extents extents_of(const Case& example) {
    using enum Extent;
    Extents extents = described_extents_of(example);
    const std::shared_ptr<const Image> image = image_of(example);
    extents.reach(tensors, image->tensor_count);
    std::uint64_t total = 0;
    for (const auto& [path, bytes] : image->model_files) {
        total += bytes;
        extents.reach(file_bytes, bytes);
        extents.reach(path_length, example.folder.size() + path.size());
        if (const Node* file = image->node_behind(path)) extents.reach(header_bytes, file->head.size());
    }
    extents.reach(total_bytes, total);
    if (const Node* index = image->node_behind(std::string(index_name))) extents.reach(index_bytes, index->size);
    return extents;
}

Traits extreme_traits_of(const Case& example) {
    using enum Feature;
    Traits traits = traits_of_a_folder(example.folder);
    const auto note = [&traits](Feature feature, bool is_present) {
        if (is_present) traits.set(trait_of(feature));
    };
    const auto note_header = [&note](std::uint64_t length) {
        note(length > 2U << 20U ? huge_header : header_at_an_edge, length > 0);
    };
    const Extents extents = described_extents_of(example);
    const GgufModel* gguf = example.gguf();
    note(hundreds_of_files, extents[Extent::files] > 200);
    note(huge_index, extents[Extent::tensors] > 25'000);
    note(many_layers, extents[Extent::layers] > 100);
    note(many_experts, extents[Extent::experts] > 512);
    note(many_keys, extents[Extent::keys] > 0);
    note(huge_vocabulary, extents[Extent::vocabulary] > 100'000);
    note(high_rank, extents[Extent::dimensions] > (gguf != nullptr ? 3 : 5));
    note(long_name, extents[Extent::name_length] > 48);
    note(long_path, extents[Extent::path_length] > 100);
    note(deep_folders, extents[Extent::folder_depth] > 4);
    note(terabytes, bulk_bytes(example) + (gguf != nullptr ? gguf->dense_bytes : 0) >= Wide{1} << 39U);
    if (const Geometry* geometry = example.geometry())
        note(wide_matrix, std::max(geometry->hidden, geometry->intermediate) > 16'384);
    if (const SafetensorsModel* model = example.safetensors()) {
        for (const Shard& shard : model->shards) {
            note_header(shard.header_length);
            note(null_metadata, shard.null_metadata);
            note(misleading_name, shard.path.contains("optim"));
            for (const Tensor& tensor : shard.tensors) {
                note(misleading_name, tensor.name.starts_with("__"));
                note(packed_rows,
                     tensor.shape.size() > 1 && tensor.shape.back() % 4 != 0 && dtype_named(tensor.dtype).bits < 8);
            }
        }
    }
    if (gguf == nullptr) return traits;
    note_header(gguf->header_length);
    note(linked_parts, gguf->linked);
    note(was_merged, gguf->was_merged);
    note(parts_aligned_apart, gguf->aligns_only_first);
    note(byte_tokens, gguf->byte_tokens);
    note(lookalike_keys, gguf->lookalike_keys);
    note(no_suffix, !gguf->has_suffix);
    note(odd_file_name, gguf->stem != GgufModel().stem);
    return traits;
}

}  // namespace loadproof::cases
