#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"

namespace loadproof {

inline constexpr std::string_view standard_index_name = "model.safetensors.index.json";
inline constexpr std::string_view component_index_name = "diffusion_pytorch_model.safetensors.index.json";
inline constexpr std::string_view pipeline_index_name = "model_index.json";

// These leave out the "._" twins that macOS writes beside files.
[[nodiscard]] bool is_safetensors_name(std::string_view name);
[[nodiscard]] bool is_gguf_name(std::string_view name);
[[nodiscard]] bool is_index_name(std::string_view name);

// "model.fp16.safetensors" and "model.fp16-00001-of-00002.safetensors" are of fp16, and "Model-Q8_0.gguf" of Q8_0.
[[nodiscard]] bool is_of_variant(std::string_view name, std::string_view variant);
// The variants among files whose names are otherwise alike, if there are several. The default one is "".
[[nodiscard]] std::vector<std::string> rival_variants(std::span<const std::string> safetensors_names);

// Weights in a format that cannot be sized, such as pytorch_model.bin: the format's name.
[[nodiscard]] std::optional<std::string_view> foreign_format_of(std::string_view name);

// "model-00002-of-00019.safetensors", taken apart. It views the name.
struct NumberedName {
    std::string_view before;  // "model-"
    std::string_view after;   // "-of-00019.safetensors"
    std::uint64_t number = 0;
    std::uint64_t last = 0;
    std::size_t digits = 0;

    [[nodiscard]] std::string with_number(std::uint64_t other) const;
};

[[nodiscard]] std::optional<NumberedName> numbered_name(std::string_view name);

// The whole set that `member` belongs to among `names`, in order. A set runs from 0 or 1 to its last number.
[[nodiscard]] Result<std::vector<std::string>> numbered_set(const NumberedName& member,
                                                            std::span<const std::string> names);

// Refuses if any numbered set among `names` lacks a member.
[[nodiscard]] Result<void> check_numbered_sets(std::span<const std::string> names);

}  // namespace loadproof
