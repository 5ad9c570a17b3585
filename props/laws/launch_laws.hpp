// The laws that give generated launches to a real engine.
#pragma once

#include "laws/engine_laws.hpp"

namespace loadproof::laws {

// Is given each launch that held, with every choice spelt out.
using Record = std::function<void(const Case& example, const cases::Observation& observed, std::string judged_by)>;

// One law for each architecture, like "llama_cpp.launch.gemma3".
[[nodiscard]] std::vector<Law> launch_laws(Judge judge, const Observe& observe, const Record& record);

// Asks a lasting process, as adapters/vllm/judge is. Each process that asks gets one of its own.
[[nodiscard]] Observe observe_through(const std::string& program);

}  // namespace loadproof::laws
