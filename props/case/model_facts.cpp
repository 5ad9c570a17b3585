#include "case/model_facts.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "case/whole_model.hpp"

namespace loadproof::cases {
namespace {

std::string numbered_name(std::size_t position, std::size_t count, Numbering numbering) {
    if (numbering.is_odd)
        return fmt::format("model_{}-of-{:06}.safetensors", position + numbering.first, count - 1 + numbering.first);
    return fmt::format("model-{:05}-of-{:05}.safetensors", position + numbering.first, count - 1 + numbering.first);
}

// No format takes more than two bytes an element, apart from its scales.
Wide most_bytes_of(const StoredExperts& experts) {
    return Wide{6} * experts.hidden * experts.intermediate * experts.experts * experts.layers;
}

template <class Type>
const Type& known_type(const Type* type, std::string_view name) {
    if (type == nullptr) throw std::invalid_argument(fmt::format("a case names the unknown type {}", name));
    return *type;
}

}  // namespace

const Dtype& dtype_named(std::string_view name) { return known_type(find_type<dtypes>(name), name); }
const GgmlType& ggml_type_named(std::string_view name) { return known_type(find_type<ggml_types>(name), name); }

Wide element_count(const Tensor& tensor) {
    Wide elements = 1;
    for (const std::uint64_t dimension : tensor.shape) elements *= dimension;
    return elements;
}

Wide bytes_of_one_copy(const Tensor& tensor) { return element_count(tensor) * dtype_named(tensor.dtype).bits / 8; }

Wide payload_bytes(const Shard& shard) {
    Wide bytes = 0;
    for (const Tensor& tensor : shard.tensors) bytes += bytes_of_one_copy(tensor) * tensor.copies;
    return bytes;
}

Wide matrix_bytes(std::string_view ggml_type, std::uint64_t row, std::uint64_t rows) {
    if (ggml_type.empty()) return 0;
    const GgmlType& type = ggml_type_named(ggml_type);
    return Wide{row / type.block_elements} * type.block_bytes * rows;
}

Wide bulk_bytes(const Case& example) {
    if (example.machine() != nullptr) return 0;
    const Wide of_its_body = example.body() != nullptr ? rough_bytes_of_body(example) : 0;
    Wide bytes = 0;
    if (const SafetensorsModel* model = example.safetensors()) {
        for (const Shard& shard : model->shards) bytes += payload_bytes(shard);
        return of_its_body + bytes + (model->experts ? most_bytes_of(*model->experts) : 0);
    }
    const auto& [hidden, intermediate, experts, layers] = *example.geometry();
    for (const Layer& layer : layers) {
        bytes += matrix_bytes(layer.gate, hidden, intermediate) + matrix_bytes(layer.up, hidden, intermediate) +
                 matrix_bytes(layer.down, intermediate, hidden);
    }
    return of_its_body + (bytes * experts);
}

bool is_loadable(const Case& example) {
    if (const StoredExperts* experts = example.stored_experts()) return most_bytes_of(*experts) <= Wide{8} << 20U;
    const Geometry* geometry = example.geometry();
    return geometry != nullptr && geometry->experts <= 64 && geometry->layers.size() <= 64 &&
           bulk_bytes(example) <= Wide{8} << 20U;
}

std::optional<StoredFormat> sized_format(const Case& example) {
    const StoredExperts* experts = example.stored_experts();
    if (experts == nullptr || experts->no_config) return std::nullopt;
    if (experts->flat_stack || experts->sliced_by_rank) return std::nullopt;
    if (example.body() != nullptr && config_type_of(example).experts == ExpertStyle::linear) return std::nullopt;
    if (example.request.sizes_only && example.safetensors()->index != Index::weight_map) return std::nullopt;
    if (example.request.bank_format) return example.request.bank_format;
    const bool has_no_scales = example.request.sizes_only && experts->format == StoredFormat::q4_0;
    return has_no_scales || experts->format == StoredFormat::awq || experts->first_layer_plain
               ? std::nullopt
               : std::optional(experts->format);
}

std::vector<std::size_t> layers_with_stored_experts(const Case& example) {
    const StoredExperts& experts = *example.stored_experts();
    const bool has_blocks_of_experts = example.body() != nullptr && experts.ungated;
    std::vector<std::size_t> numbers;
    for (std::size_t layer = experts.leading_dense; numbers.size() < experts.layers; ++layer) {
        if (!has_blocks_of_experts || example.decoder->blocks.at(layer).mixer == Mixer::feed_forward)
            numbers.push_back(layer);
    }
    return numbers;
}

std::vector<std::size_t> bank_layers(const Case& example) {
    if (sized_format(example)) return layers_with_stored_experts(example);
    const GgufModel* gguf = example.gguf();
    if (example.geometry() == nullptr || example.request.sizes_only) return {};
    if (gguf != nullptr && (gguf->legacy_experts || gguf->architecture == Architecture::absent)) return {};

    const std::vector<Layer>& layers = example.geometry()->layers;
    const std::size_t mtp_layers = gguf != nullptr ? gguf->mtp_layers : 0;
    std::vector<std::size_t> numbers;
    for (std::size_t number = 0; number + mtp_layers < layers.size(); ++number) {
        if (!layers[number].is_dense()) numbers.push_back(number);
    }
    return numbers;
}

bool is_gated(const Geometry& geometry) {
    return std::ranges::any_of(geometry.layers, [](const Layer& layer) { return !layer.gate.empty(); });
}

bool has_experts(const Geometry& geometry) { return !std::ranges::all_of(geometry.layers, &Layer::is_dense); }

std::size_t leading_dense_layers(const Geometry& geometry) {
    return static_cast<std::size_t>(std::ranges::find_if_not(geometry.layers, &Layer::is_dense) -
                                    geometry.layers.begin());
}

bool is_in_subfolder(const Shard& shard) { return shard.path.contains('/'); }

std::string_view base_name(const Shard& shard) {
    return std::string_view(shard.path).substr(shard.path.rfind('/') + 1);
}

std::optional<Numbering> numbering_of(std::span<const Shard> shards) {
    if (shards.empty() || !shards.front().path.contains("-of-")) return std::nullopt;
    const std::string& first = shards.front().path;
    const Numbering numbering{.first = first.contains("0-of-") ? 0U : 1U, .is_odd = first.starts_with("model_")};
    for (std::size_t i = 0; i < shards.size(); ++i) {
        if (shards[i].path != numbered_name(i, shards.size(), numbering)) return std::nullopt;
    }
    return numbering;
}

void number_shards(std::span<Shard> shards, Numbering numbering) {
    for (std::size_t i = 0; i < shards.size(); ++i) shards[i].path = numbered_name(i, shards.size(), numbering);
}

std::string variant_file_name(const SafetensorsModel& model) {
    const std::string_view first = base_name(model.shards.front());
    const bool is_like_it = model.index != Index::weight_map && !numbering_of(model.shards);
    return fmt::format("{}.fp16.safetensors", is_like_it ? first.substr(0, first.rfind('.')) : "model");
}

std::string packaged_path(const Case& example, const std::string& path) {
    const Packaging packaging = example.safetensors()->packaging;
    if (packaging == Packaging::plain) return path;
    if (packaging == Packaging::hub_cache) return fmt::format("snapshots/{}/{}", snapshot_name, path);
    return fmt::format("unet/{}{}", path == index_name ? "diffusion_pytorch_" : "", path);
}

std::string part_name(const GgufModel& model, std::size_t part) {
    if (model.parts == 1) return model.has_suffix ? model.stem + ".gguf" : model.stem;
    const std::size_t digits = std::to_array<std::size_t>({5, 3, 1, 5}).at(std::to_underlying(model.part_names));
    const std::string_view of = model.part_names == PartNames::upper_case ? "OF" : "of";
    return fmt::format("{}-{:0{}}-{}-{:0{}}.gguf", model.stem, part + 1, digits, of, model.parts, digits);
}

std::size_t target_count(const Case& example, Scope scope) {
    if (format_of(scope) != example.format()) return 0;
    if (scope == Scope::shard) return example.safetensors()->shards.size();
    if (scope == Scope::part) return example.gguf()->parts;
    if (scope == Scope::block || scope == Scope::entry) return example.geometry()->layers.size();
    return 1;
}

Format format_of(Scope scope) {
    if (scope <= Scope::shard) return Format::safetensors;
    return scope <= Scope::block ? Format::gguf : Format::table;
}

std::vector<std::size_t> positions_in(Order order, std::size_t count) {
    std::vector<std::size_t> positions(count);
    for (std::size_t i = 0; i < count; ++i) {
        const bool from_back = order == Order::reversed || (order == Order::interleaved && i % 2 == 1);
        const std::size_t step = order == Order::interleaved ? i / 2 : i;
        positions[i] = from_back ? count - 1 - step : step;
    }
    return positions;
}

}  // namespace loadproof::cases
