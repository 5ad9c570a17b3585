#pragma once

#include "render/gguf_writer.hpp"

namespace loadproof::cases {

void write_decoder_keys(GgufWriter& writer, const Decoder& decoder);

// For a decoder with weight types: every tensor that llama.cpp asks of a llama.
[[nodiscard]] std::vector<GgufTensor> whole_llama(const Decoder& decoder);

[[nodiscard]] std::string decoder_config(const Decoder& decoder, bool is_for_exllama);

void add_draft_model(Image& image);

}  // namespace loadproof::cases
