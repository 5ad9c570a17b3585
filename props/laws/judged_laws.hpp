#pragma once

#include "laws/law.hpp"
#include "subjects/other_process.hpp"

namespace loadproof::laws {

// The adapter in adapters/llama_cpp. Where it crashes or hangs there is no ruling, and asking throws std::system_error.
[[nodiscard]] Subject start_judge(const std::string& program);

// A subject must agree with it: one law for each architecture, like "llama_cpp.cache.gemma3", and two that take
// any architecture and real models too, "llama_cpp.any_cache" and "llama_cpp.model_size".
[[nodiscard]] std::vector<Law> judged_laws(const Subject& judge);

}  // namespace loadproof::laws
