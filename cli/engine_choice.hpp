// Each engine has flags of its own, so one is chosen before any flag is parsed.
#pragma once

#include "cli/words.hpp"
#include "engines/registry/registry.hpp"

namespace loadproof::cli {

struct EngineChoice {
    const EngineEntry* entry = all_engines().data();
    std::string because;  // Empty where the user named it, or the command takes none by itself.
};

// It fails only where the model's format cannot be learnt just now.
[[nodiscard]] std::expected<EngineChoice, Stop> choose_engine(const Words& words);

// The engines with which that command has that flag.
[[nodiscard]] std::vector<std::string_view> engines_with(std::string_view flag, std::string_view command);

}  // namespace loadproof::cli
