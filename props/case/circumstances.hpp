#pragma once

#include <cstdint>
#include <optional>

// The part of a safetensors case that decides whether its files are the whole model, and the one that would be loaded.
namespace loadproof::cases {

// Weights in the model's folder that are no part of it.
enum class Neighbour : std::uint8_t {
    none,
    other_formats,   // Larger ones, and an optimiser's state.
    pickle_copy,     // The same weights as pytorch_model.bin.
    optimizer,       // What a trainer leaves in its checkpoints.
    download,        // One that is under way, beside an indexed model.
    copy,            // Of the first shard.
    consolidated,    // The same model in Mistral's layout.
    preferred_file,  // A larger model.safetensors, which transformers would take in place of the index.
};

// How the folder itself says which files are the model. Each comes with a file that it leaves out.
enum class Signpost : std::uint8_t { none, transformers_weights, modules, component_index };

// What a loader makes of the files.
enum class Loading : std::uint8_t { as_stored, adapter, dequantised, other_engine };

enum class LayerNames : std::uint8_t { llama, gpt2, bert, from_one, albert };

// A tensor for each layer that the config gives.
struct LayerStack {
    LayerNames names{};
    std::uint64_t layers = 2;
    std::optional<std::uint64_t> missing;  // Which layer has none after all.
    bool has_tower = false;                // A whole vision model lies beside it, with more layers.

    bool operator==(const LayerStack&) const = default;
};

struct Circumstances {
    Neighbour neighbour{};
    Signpost signpost{};
    Loading loading{};
    std::optional<LayerStack> stack;

    bool operator==(const Circumstances&) const = default;
};

}  // namespace loadproof::cases
