#pragma once

#include <mutex>

#include "checkpoint/checkpoint.hpp"
#include "model/tensor_roles.hpp"

namespace loadproof {

// It points into the model's checkpoint.
struct StoredTensor {
    const Tensor* tensor = nullptr;
    std::size_t file = 0;
    std::string_view name;  // Within its layer, such as "ffn_up_exps.weight".
};

struct Tensors {
    std::vector<StoredTensor> all;

    // Null where there is none.
    [[nodiscard]] const StoredTensor* named(std::string_view name) const;
    // Of one role, or of all.
    [[nodiscard]] Bytes bytes(std::optional<Role> role = std::nullopt) const;
};

// Where a tensor's name puts it: "model.layers.3.mlp.up_proj.weight" is in layer 3 of the stack "model.layers.".
struct LayerName {
    std::string_view stack;
    std::uint64_t number = 0;
    std::string_view rest;
};

[[nodiscard]] std::optional<LayerName> layer_name_in(std::string_view tensor);

// A tower or an MTP head has a depth of its own, and is no part of the depth of the model that it serves.
[[nodiscard]] bool is_beside_the_main_stack(std::string_view stack);

using Stack = std::map<std::uint64_t, Tensors>;  // By the layer's number.

struct Layers {
    Tensors input;  // The embeddings.
    std::map<std::string_view, Stack> stacks;
    Tensors output;  // The head, unless it is tied to the embeddings.
    Tensors other;
};

// A checkpoint as layers, with no engine in mind.
class Model {
public:
    explicit Model(Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)) {}

    [[nodiscard]] const Checkpoint& checkpoint() const { return checkpoint_; }

    // Each tensor whose header was read, once. They are sorted out at the first call, since a total needs none of that.
    [[nodiscard]] const Layers& layers() const;

    // A GGUF's own layers, which are named "blk.N.".
    [[nodiscard]] const Stack& blocks() const;

private:
    Checkpoint checkpoint_;
    mutable std::mutex mutex_;
    mutable std::optional<Layers> layers_;
};

}  // namespace loadproof
