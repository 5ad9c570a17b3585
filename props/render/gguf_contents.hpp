#pragma once

#include <vector>

#include "render/gguf_writer.hpp"

// What a GGUF model says and holds, however it is split, with any damage to that.
namespace loadproof::cases {

void write_model_keys(GgufWriter& writer, const GgufModel& model, const Case& example);
[[nodiscard]] std::vector<GgufTensor> model_tensors(const GgufModel& model, const Case& example);

}  // namespace loadproof::cases
