#include "model/model.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace loadproof {
namespace {

bool is_word_for_layers(std::string_view step) {
    const std::string word = lower_case(step);
    return word == "h" || word == "blk" || contains_any(word, "layer block");
}

// Where a tensor's name puts it: "model.layers.3.mlp.up_proj.weight" is in layer 3 of the stack "model.layers.".
struct LayerName {
    std::string_view stack;
    std::uint64_t number = 0;
    std::string_view rest;
};

std::optional<LayerName> layer_name_in(std::string_view tensor) {
    std::string_view previous;
    for (std::size_t start = 0, end = tensor.find('.'); end != std::string_view::npos; end = tensor.find('.', start)) {
        const std::string_view step = tensor.substr(start, end - start);
        if (const auto number = parse_digits(step)) {
            if (!is_word_for_layers(previous)) return std::nullopt;
            return LayerName{.stack = tensor.substr(0, start), .number = *number, .rest = tensor.substr(end + 1)};
        }
        previous = step;
        start = end + 1;
    }
    return std::nullopt;
}

Tensors& end_for(std::string_view tensor, Layers& layers) {
    if (role_of(tensor) != Role::embeddings) return layers.other;
    return tensor == "output.weight" || contains_any(tensor, "lm_head embed_out") ? layers.output : layers.input;
}

Layers layers_of(const Checkpoint& checkpoint) {
    Layers layers;
    for (std::size_t file = 0; file < checkpoint.shards.size(); ++file) {
        for (const Tensor& tensor : checkpoint.shards[file].tensors) {
            const auto name = layer_name_in(tensor.name);
            const bool is_padded =
                name && tensor.name[name->stack.size()] == '0' && tensor.name[name->stack.size() + 1] != '.';
            const bool is_never_loaded =
                is_padded && checkpoint.format == Format::gguf;  // No loader asks for "blk.01".
            if (name && !is_never_loaded) {
                layers.stacks[name->stack][name->number].all.push_back({&tensor, file, name->rest});
            } else {
                end_for(tensor.name, layers).all.push_back({&tensor, file, tensor.name});
            }
        }
    }
    return layers;
}

}  // namespace

const StoredTensor* Tensors::named(std::string_view name) const {
    const auto found = std::ranges::find(all, name, &StoredTensor::name);
    return found == all.end() ? nullptr : &*found;
}

Bytes Tensors::bytes(std::optional<Role> role) const {
    Tally sum;
    for (const StoredTensor& each : all) {
        if (!role || role_of(each.tensor->name) == role) sum += each.tensor->bytes;
    }
    return sum.bytes().value();  // A part of files that have been added up.
}

void LayerNumbers::add(std::string_view tensor) {
    constexpr std::size_t most_stacks = 1000;  // Real models have a handful. Names with more are not numbered by layer.
    if (!last_layer_.empty() && tensor.starts_with(last_layer_)) return;  // Neighbours mostly share a layer.
    const auto layer = layer_name_in(tensor);
    if (!layer) return;
    last_layer_ = tensor.substr(0, tensor.size() - layer->rest.size());
    if (by_stack_.size() < most_stacks) by_stack_[lower_case(layer->stack)].insert(layer->number);
}

bool is_beside_the_main_stack(std::string_view stack) {
    return contains_any(
        stack, "vision visual image audio speech tower projector connector merger siglip vit. vpm. apm. mtp. nextn");
}

const Layers& Model::layers() const {
    const std::scoped_lock lock(mutex_);
    if (!layers_) layers_ = layers_of(checkpoint_);
    return *layers_;
}

const LayerNumbers::ByStack& Model::layer_numbers() const {
    const std::scoped_lock lock(mutex_);
    if (numbers_) return numbers_->by_stack();
    LayerNumbers numbers;
    checkpoint_.for_each_tensor_name([&numbers](std::string_view name) { numbers.add(name); });
    return numbers_.emplace(std::move(numbers)).by_stack();
}

const Stack& Model::blocks() const {
    static const Stack none;
    const auto found = layers().stacks.find("blk.");
    return found == layers().stacks.end() ? none : found->second;
}

}  // namespace loadproof
