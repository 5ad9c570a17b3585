#include "engines/registry/registry.hpp"

#include "engines/llama_server/engine.hpp"
#include "engines/vllm/engine.hpp"

namespace loadproof {
namespace {

constexpr auto engines = std::to_array<EngineEntry>({
    {"llama.cpp", llama_server::make_engine, "model.gguf --gpu 2xrtx3090 -c 64k --fit"},
    {"vllm", vllm::make_engine, "hf:Qwen/Qwen3-32B --gpu h100 -tp auto --max-model-len 32768"},
});

}  // namespace

const EngineEntry* engine_named(std::string_view name) {
    const auto* found = std::ranges::find(engines, name, &EngineEntry::name);
    return found == engines.end() ? nullptr : found;
}

std::vector<std::string_view> engine_names() {
    std::vector names{banks_engine};
    std::ranges::transform(engines, std::back_inserter(names), &EngineEntry::name);
    return names;
}

}  // namespace loadproof
