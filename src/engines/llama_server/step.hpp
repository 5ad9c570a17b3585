// A step takes one ubatch through the model. Its tensors lie in each GPU's compute buffer, and its kernels take what
// more they need from the scratch pool. These are upper bounds on both, with the context full.
#pragma once

#include "engines/llama_server/launch.hpp"
#include "engines/llama_server/loaded_model.hpp"
#include "machine/cards.hpp"

namespace loadproof::llama_server {

inline constexpr std::uint64_t half = 2;  // The bytes of a half float.

// Tensors that are counted as live at once.
struct Stage {
    Tally all;
    Tally largest;

    void add(Tally tensor, std::uint64_t copies = 1) {
        all += tensor * copies;
        largest = larger_of(largest, tensor);
    }
};

// Layers of one kind use the same places in turn, so a GPU needs room for each stage once.
struct Work {
    Stage full_attention;
    Stage sliding_attention;
    Stage recurrence;
    Stage feed_forward;  // With its experts.

    void make_room_for(const Work& other);

    // Only one stage is live at a time, but each of the others may have left a hole that is of no use to it.
    [[nodiscard]] Tally peak() const;
};

struct LayerStep {
    Work work;

    // The largest of each. The first GPU copies them in, one at a time, where they live on the host.
    Tally mixing_weights;
    Tally feed_forward_weights;
    Tally expert_weights;

    // Mamba-2's first projection. Where its layer is a GPU's last, that goes to the next GPU and back.
    Tally crossing;
};

[[nodiscard]] LayerStep step_of(const LoadedModel& model, const LoadedLayer& layer, const Settings& settings);

// So many floats for each token of a step.
[[nodiscard]] inline Tally floats_by_token(std::uint64_t floats, const Settings& settings) {
    return Tally(floats) * settings.tokens() * sizeof(float);
}

// Which cells each token may see. There is one for the layers that slide, and one for the others.
[[nodiscard]] Tally mask_bytes(const LoadedModel& model, const Settings& settings, bool slides);

// The pool is a stack, so it grows to what the hungriest kernel takes.
[[nodiscard]] Tally scratch_of(const LoadedModel& model, const LoadedLayer& layer, const Settings& settings,
                               const Card& card);

// A weight that a step multiplies by.
struct Product {
    const Tensor* weight = nullptr;
    std::string_view name;
    std::uint64_t inputs = 0;  // Of one row.
    std::uint64_t outputs = 0;
    std::uint64_t rows = 1;  // For each token: the experts that it uses, or the heads that have a matrix each.
    bool is_routed = false;
};

[[nodiscard]] std::vector<Product> products_in(const LoadedModel& model, const LoadedLayer& layer);

// A layer's attention: how many scores it has, and how many cached keys and values it reads.
struct Attention {
    Tally scores;
    Tally keys;
    Tally values;
};

[[nodiscard]] Attention attention_of(const LoadedModel& model, const LoadedLayer& layer, const Settings& settings);

}  // namespace loadproof::llama_server
