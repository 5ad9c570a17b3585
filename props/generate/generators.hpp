#pragma once

#include "generate/recipe.hpp"

// The parts of `generate`. Each draws something healthy that has what a damage `needs`.
namespace loadproof::cases {

[[nodiscard]] SafetensorsModel draw_safetensors(Draw& draw, const Recipe& recipe, Needs needs, bool sizes_only);
[[nodiscard]] StoredExperts draw_stored_experts(Draw& draw, const Recipe& recipe, Needs needs, bool sizes_only);
[[nodiscard]] GgufModel draw_gguf(Draw& draw, const Recipe& recipe, Needs needs);
[[nodiscard]] TableModel draw_table(Draw& draw, const Recipe& recipe, Needs needs);

struct DecoderWish {
    std::string architecture;
    bool is_small = false;
    bool is_for_a_config = false;
    std::optional<std::uint64_t> heads;  // These are drawn unless they are given.
    std::optional<std::uint64_t> blocks;
    std::uint64_t head_size = 128;  // Where the heads are given.
};

[[nodiscard]] Decoder draw_decoder(Draw& draw, const DecoderWish& wish);

// Such a model is kept small, since llama.cpp really allocates its state even when it only pretends to load.
[[nodiscard]] bool is_recurrent(std::string_view architecture);

[[nodiscard]] Case draw_whole_model(Draw& draw, const Recipe& recipe, Format format, Needs needs);

// Null where this case is not to be one.
[[nodiscard]] std::optional<Case> draw_published(Draw& draw, const Recipe& recipe, Format format);

// The scalings that models of its type are published with. It is in safetensors.
void draw_rope(Draw& draw, Decoder& decoder);

// Of what its real writer adds: all, or some.
void add_extras(Draw& draw, Case& example);

[[nodiscard]] bool suits_a_whole_model(const DamageFacts& damage);

// A healthy real model as it is, or dealt into other files, or with a damage that is among these.
[[nodiscard]] Manifest draw_around(Draw& draw, const Manifest& real, const DamageFacts* damage);
[[nodiscard]] Traits damages_drawn_around_a_model();

[[nodiscard]] CacheRequest draw_cache_request(Draw& draw, const Recipe& recipe, bool is_small);

// A ggml type that suits a row of this length.
[[nodiscard]] std::string draw_type(Draw& draw, std::uint64_t row);

// Gives a checkpoint a decoder and asks for its cache, making plain whatever stands in the way.
void add_decoder(Draw& draw, const Recipe& recipe, Case& example);

// For a healthy safetensors case, as far as the rest of it allows.
void add_circumstances(Draw& draw, Case& example);

// Replaces a whole model's cache with one that a server is asked for, and adds the GPUs.
void add_serving(Draw& draw, const Recipe& recipe, Case& example);

// Gives a whole model the sizes that published ones have, and that kernels are written for.
void make_servable(Draw& draw, const Recipe& recipe, Case& example);

// Draws the flags of the recipe's engine, and a machine.
void add_deployment(Draw& draw, const Recipe& recipe, Case& example);

// Sizes are drawn around what the model needs, where verdicts turn.
[[nodiscard]] Launch draw_launch(Draw& draw, const Case& launched);

// Grows the model until a count is just below, at or above the limit, or wraps 64 bits.
void grow_to_the_limit(Draw& draw, Case& example);

[[nodiscard]] PhysicalMachine draw_machine(Draw& draw);

}  // namespace loadproof::cases
