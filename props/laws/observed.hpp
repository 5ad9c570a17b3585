// Holds a plan to what the real engine did.
#pragma once

#include "laws/engine_laws.hpp"

namespace loadproof::laws {

[[nodiscard]] Outcome agrees_with(const cases::Observation& observed, const cases::Deployment& deployment,
                                  const Result<Deployed>& deployed);

// Is given each launch that held, with every choice spelt out.
using Record = std::function<void(const Case& example, const cases::Observation& observed, std::string judged_by)>;

// One law for each architecture, like "llama_cpp.launch.gemma3".
[[nodiscard]] std::vector<Law> launch_laws(const EngineEntry& engine, const Observe& observe, const Record& record);

// Asks a lasting process, as adapters/vllm/judge is. Each process that asks gets one of its own.
[[nodiscard]] Observe observe_through(const std::string& program);

}  // namespace loadproof::laws
