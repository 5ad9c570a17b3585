#pragma once

#include <vector>

#include "render/gguf_writer.hpp"

// The keys and tensors of a GGUF, and a decoder's config.json, which says the same.
namespace loadproof::cases {

void write_model_keys(GgufWriter& writer, const GgufModel& model, const Case& example);
[[nodiscard]] std::vector<GgufTensor> model_tensors(const GgufModel& model, const Case& example);

// It leaves out the keys that are taken, which are named without their architecture.
void write_decoder_keys(GgufWriter& writer, const Decoder& decoder, std::uint64_t feed_forward = 256,
                        std::span<const std::string_view> taken = {});

// For a decoder with weight types and no body, as release 0.1 stored them: every tensor of a llama.
[[nodiscard]] std::vector<GgufTensor> whole_llama(const Decoder& decoder);

using ConfigFields = std::map<std::string_view, std::uint64_t>;

// The counts in its config.json that a cache follows from.
[[nodiscard]] ConfigFields cache_fields_of(const Decoder& decoder);

[[nodiscard]] std::string decoder_config(const Decoder& decoder, bool is_for_exllama);

void add_draft_model(Image& image, const Case& example);

}  // namespace loadproof::cases
