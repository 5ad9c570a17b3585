#include "cases/model_facts.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

namespace loadproof::cases {
namespace {

std::string numbered_name(std::size_t position, std::size_t count, std::size_t first_number) {
    return fmt::format("model-{:05}-of-{:05}.safetensors", position + first_number, count - 1 + first_number);
}

template <class Types>
const auto& known_type(const Types& types, std::string_view name) {
    const auto* type = find_type(types, name);
    if (type == nullptr) throw std::invalid_argument(fmt::format("a case names the unknown type {}", name));
    return *type;
}

}  // namespace

const Dtype& dtype_named(std::string_view name) { return known_type(dtypes, name); }
const GgmlType& ggml_type_named(std::string_view name) { return known_type(ggml_types, name); }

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
    Wide bytes = 0;
    if (const SafetensorsModel* model = example.safetensors()) {
        for (const Shard& shard : model->shards) bytes += payload_bytes(shard);
        return bytes;
    }
    const auto& [hidden, intermediate, experts, layers] = *example.geometry();
    for (const Layer& layer : layers) {
        bytes += matrix_bytes(layer.gate, hidden, intermediate) + matrix_bytes(layer.up, hidden, intermediate) +
                 matrix_bytes(layer.down, intermediate, hidden);
    }
    return bytes * experts;
}

bool is_loadable(const Case& example) {
    const Geometry* geometry = example.geometry();
    return geometry != nullptr && geometry->experts <= 64 && geometry->layers.size() <= 64 &&
           bulk_bytes(example) <= Wide{8} << 20U;
}

std::vector<std::size_t> bank_layers(const Case& example) {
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

std::optional<std::size_t> first_shard_number(std::span<const Shard> shards) {
    if (shards.empty() || !shards.front().path.starts_with("model-0000")) return std::nullopt;
    const std::size_t first_number = shards.front().path.starts_with("model-00000") ? 0 : 1;
    for (std::size_t i = 0; i < shards.size(); ++i) {
        if (shards[i].path != numbered_name(i, shards.size(), first_number)) return std::nullopt;
    }
    return first_number;
}

void number_shards(std::span<Shard> shards, std::size_t first_number) {
    for (std::size_t i = 0; i < shards.size(); ++i) shards[i].path = numbered_name(i, shards.size(), first_number);
}

std::string part_name(std::size_t part, std::size_t parts) {
    return parts == 1 ? "model.gguf" : fmt::format("model-{:05}-of-{:05}.gguf", part + 1, parts);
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
