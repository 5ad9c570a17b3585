#pragma once

#include "engines/interface/engine.hpp"

namespace loadproof {

// This engine is not one of these, since it has commands and options of its own.
inline constexpr std::string_view banks_engine = "banks";

struct EngineEntry {
    std::string_view name;
    std::unique_ptr<Engine> (*make)();
    std::string_view example;  // The words of a plan, after the engine's name.
};

// Null for any other name.
[[nodiscard]] const EngineEntry* engine_named(std::string_view name);

// That of `banks` too.
[[nodiscard]] std::vector<std::string_view> engine_names();

}  // namespace loadproof
