#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The part of a case that asks what an engine needs to serve a whole model.
namespace loadproof::cases {

// How GPUs fall short of the weights and the cache. Their sizes are not stored, so they follow a model as it shrinks.
enum class Shortage : std::uint8_t {
    one_byte,
    half_the_cache,
    half_the_need,
    under_a_reserve,
    no_memory,
    small_card_first,  // It is too small to be of use, and the large one lacks a byte.
    small_card_last,
    stranded_memory,  // Each card has almost room for one more layer.
    uneven_cards,     // One card is much larger than the others.
};

inline constexpr std::uint64_t most_serving_gpus = 16;

struct Serving {
    std::string engine = "llama.cpp";
    std::uint64_t gpus = 1;
    Shortage shortage{};
    std::uint64_t first_gpu = 0;  // Unlike cards are handed round by so many places.
    bool drafts_with_mtp = false;
    bool flash_attention = true;
    std::optional<std::uint64_t> gpu_layers;  // By default all.
    std::uint64_t cpu_expert_layers = 0;
    std::vector<std::uint64_t> device_memory;  // A user's own GPUs, which are asked about too.

    bool operator==(const Serving&) const = default;
};

// A launch as its user would type it. The words are loadproof's own flags, and are never run.
struct Deployment {
    std::string engine;
    std::vector<std::string> flags;
    std::vector<std::string> machine;
    std::string machine_file;  // The text of one, which those flags outrank.
    bool operator==(const Deployment&) const = default;
};

// What the real engine made of a deployment.
struct Observation {
    struct Figure {
        std::string name;
        std::vector<std::uint64_t> values;
        bool operator==(const Figure&) const = default;
    };
    std::vector<Figure> figures;
    std::string rejection;  // In its own words, where it did not start.
    bool operator==(const Observation&) const = default;
};

}  // namespace loadproof::cases
