#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What a file's name says about it.
namespace loadproof {

inline constexpr std::string_view single_file_name = "model.safetensors";
inline constexpr std::string_view standard_index_name = "model.safetensors.index.json";
inline constexpr std::string_view component_index_name = "diffusion_pytorch_model.safetensors.index.json";
inline constexpr std::string_view pipeline_index_name = "model_index.json";

// These leave out the "._" twins that macOS writes beside files.
[[nodiscard]] bool is_safetensors_name(std::string_view name);
[[nodiscard]] bool is_gguf_name(std::string_view name);
[[nodiscard]] bool is_index_name(std::string_view name);

// Weights in a format that cannot be sized, such as pytorch_model.bin: the format's name. An optimiser's state is not
// weights.
[[nodiscard]] std::optional<std::string_view> foreign_format_of(std::string_view name);

// Weights in any format, or their index.
[[nodiscard]] bool is_weights_name(std::string_view name);

// "model.gguf.part1of2" and "model.gguf-split-a" were cut from one file, to pass a limit on uploads.
[[nodiscard]] bool is_piece_of_a_gguf(std::string_view name);

// Whether the name alone says that this is the model, or a shard of it: one that loaders ask for, or a numbered one.
[[nodiscard]] bool is_conventional_name(std::string_view name);

// Mistral's own layout, which its repositories hold beside the one for transformers.
[[nodiscard]] bool is_consolidated_name(std::string_view name);

// "model-rank-0-part-0.safetensors" holds one GPU's slice of tensors that the other ranks' files name too.
[[nodiscard]] bool is_of_one_rank(std::string_view name);

// "model", for "model.fp16-00001-of-00002.safetensors".
[[nodiscard]] std::string stem_of(std::string_view name);

// What --variant calls the files that are of no variant.
inline constexpr std::string_view default_variant = "default";
[[nodiscard]] bool is_default(std::string_view variant);

// "model.fp16.safetensors" and "model.fp16-00001-of-00002.safetensors" are of fp16, and "Model-Q8_0.gguf" of Q8_0.
[[nodiscard]] bool is_of_variant(std::string_view name, std::string_view variant);

// Whether two names are alike but for their variants.
[[nodiscard]] bool are_rival_variants(std::string_view left, std::string_view right);

// The variants among files whose names are otherwise alike, if there are several. The default one is "".
[[nodiscard]] std::vector<std::string> rival_variants(std::span<const std::string> safetensors_names);

}  // namespace loadproof
