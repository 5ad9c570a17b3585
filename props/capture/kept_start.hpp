// What a capture keeps of one file.
#pragma once

#include "io/source.hpp"

namespace loadproof::capture {

// An index, a config or the like, which is kept whole. No other text is, since any other may hold a secret.
[[nodiscard]] bool is_describing_name(std::string_view path);

// Weights in any format, a download of them, or a describing file.
[[nodiscard]] bool is_about_a_model(std::string_view path);

enum class Kept : std::uint8_t {
    pointer,  // Only a Git LFS pointer.
    header,   // That, or the header of safetensors or a GGUF.
    text,
};

[[nodiscard]] Result<std::string> kept_start_of(File& file, Kept kept);

}  // namespace loadproof::capture
