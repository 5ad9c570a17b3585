#pragma once

#include <mutex>
#include <set>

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

// The layer numbers in use, by what comes before them: "model.layers." has 3 for "model.layers.3.mlp.up_proj.weight".
class LayerNumbers {
public:
    using ByStack = std::map<std::string, std::set<std::uint64_t>>;

    void add(std::string_view tensor);
    [[nodiscard]] const ByStack& by_stack() const { return by_stack_; }

private:
    ByStack by_stack_;
    std::string_view last_layer_;
};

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

    // Of the tensors that a loader would take, by the index where no header was read.
    [[nodiscard]] const LayerNumbers::ByStack& layer_numbers() const;

    // A GGUF's own layers, which are named "blk.N.".
    [[nodiscard]] const Stack& blocks() const;

private:
    Checkpoint checkpoint_;
    mutable std::mutex mutex_;
    mutable std::optional<Layers> layers_;
    mutable std::optional<LayerNumbers> numbers_;
};

}  // namespace loadproof
