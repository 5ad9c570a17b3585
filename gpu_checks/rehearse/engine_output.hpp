// What is read from the text that an engine prints.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"
#include "report/secrets.hpp"

namespace loadproof::rehearse {

struct Offload {
    std::uint64_t gpu_layers = 0;
    std::uint64_t layers = 0;
};

// What vLLM logs of its first rank. Sizes are to a hundredth of a GiB.
struct VllmFigures {
    std::optional<Bytes> weights;
    std::optional<Bytes> activations;
    std::optional<Bytes> cache;
    std::optional<std::uint64_t> tokens;
};

struct EngineWords {
    std::string last_lines;
    std::string undefined_call;      // One of CUDA's, where the loader said that it found none.
    std::optional<Offload> offload;  // As llama.cpp and ollama log it.
    std::optional<VllmFigures> vllm;
    std::vector<std::uint64_t> cpu_layers;  // Those of its layers of experts that FreeToken has chosen not to pin.
    std::string shortage;  // The line in which vLLM gave up for want of memory, before it had asked for that.
};

class EngineOutput {
public:
    // What is shown goes to stderr.
    EngineOutput(Secrets secrets, bool is_shown) : secrets_(std::move(secrets)), is_shown_(is_shown) {}

    void add(std::string_view text);
    [[nodiscard]] std::string_view last_line() const;
    [[nodiscard]] EngineWords finish();

private:
    void take_line(std::string_view line);

    Secrets secrets_;
    bool is_shown_;
    std::string unfinished_line_;
    EngineWords words_;
};

// Up to the next blank or comma. Empty where the line does not have the lead.
[[nodiscard]] std::string_view word_after(std::string_view lead, std::string_view line);

}  // namespace loadproof::rehearse
