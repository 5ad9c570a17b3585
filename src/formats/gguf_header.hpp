#pragma once

#include <string_view>
#include <vector>

#include "formats/gguf_metadata.hpp"
#include "formats/tensor.hpp"
#include "io/source.hpp"

namespace loadproof {

inline constexpr std::string_view gguf_magic = "GGUF";

// The magic, the version and two counts.
inline constexpr Bytes smallest_gguf_file = 24_B;

struct GgufHeader {
    GgufMetadata metadata;
    TensorList tensors;  // They lie where ggml would put them, and end inside the file.
    std::vector<Warning> warnings;
};

// The parts of one model share a builder, and so its memory.
[[nodiscard]] Result<GgufHeader> read_gguf_header(File& file, TensorListBuilder& tensors);

[[nodiscard]] inline Result<GgufHeader> read_gguf_header(File& file) {
    TensorListBuilder tensors;
    return read_gguf_header(file, tensors);
}

}  // namespace loadproof
