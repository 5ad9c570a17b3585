// What is read from the text that an engine prints.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "report/secrets.hpp"

namespace loadproof::rehearse {

struct Offload {
    std::uint64_t gpu_layers = 0;
    std::uint64_t layers = 0;
};

struct EngineWords {
    std::string last_lines;
    std::string undefined_call;      // One of CUDA's, where the loader said that it found none.
    std::optional<Offload> offload;  // As llama.cpp and ollama log it.
};

class EngineOutput {
public:
    // What is shown goes to stderr.
    EngineOutput(Secrets secrets, bool is_shown) : secrets_(std::move(secrets)), is_shown_(is_shown) {}

    void add(std::string_view text);
    [[nodiscard]] EngineWords finish();

private:
    void take_line(std::string_view line);

    Secrets secrets_;
    bool is_shown_;
    std::string unfinished_line_;
    EngineWords words_;
};

}  // namespace loadproof::rehearse
