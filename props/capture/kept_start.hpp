// What a capture keeps of each file.
#pragma once

#include "io/source.hpp"

namespace loadproof::capture {

// An index, a config or the like, which may be kept whole. No other text is, since any other may hold a secret.
[[nodiscard]] bool is_describing_name(std::string_view path);

// Weights in any format, a download of them, or a describing file.
[[nodiscard]] bool is_about_a_model(std::string_view path);

enum class Kept : std::uint8_t {
    pointer,  // Only a Git LFS pointer.
    header,   // That, or the header of safetensors or a GGUF.
    text,
};

// How much of a folder belongs to a model.
enum class Share : std::uint8_t { nothing, names, descriptions };

// `top` is what the model's own folder holds.
[[nodiscard]] Share share_of(std::string_view folder, std::span<const std::string> names,
                             std::span<const std::string> top);

[[nodiscard]] Kept kept_by_name(std::string_view path, Share of_its_folder);

[[nodiscard]] Result<std::string> kept_start_of(File& file, Kept kept);

}  // namespace loadproof::capture
