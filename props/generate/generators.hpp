#pragma once

#include "generate/recipe.hpp"

// The parts of `generate`. Each draws something healthy that has what a damage `needs`.
namespace loadproof::cases {

[[nodiscard]] SafetensorsModel draw_safetensors(Draw& draw, const Recipe& recipe, Needs needs, bool sizes_only);
[[nodiscard]] StoredExperts draw_stored_experts(Draw& draw, const Recipe& recipe, Needs needs, bool sizes_only);
[[nodiscard]] GgufModel draw_gguf(Draw& draw, const Recipe& recipe, Needs needs);
[[nodiscard]] TableModel draw_table(Draw& draw, const Recipe& recipe, Needs needs);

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

// Sizes are drawn around what the model needs, where verdicts turn.
[[nodiscard]] Launch draw_launch(Draw& draw, const Case& launched);

// Grows the model until a count is just below, at or above the limit, or wraps 64 bits.
void grow_to_the_limit(Draw& draw, Case& example);

}  // namespace loadproof::cases
