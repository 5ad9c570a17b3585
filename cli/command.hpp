#pragma once

#include <memory>
#include <string_view>

#include "cli/console.hpp"
#include "core/flags.hpp"
#include "core/immovable.hpp"

namespace loadproof::cli {

struct Help {
    std::string_view name;
    std::string_view summary;
    std::string_view examples;
};

class Command : public Immovable {
public:
    [[nodiscard]] virtual Help help() const = 0;
    virtual void declare(Flags& flags) = 0;

    // Called once the flags have their values.
    [[nodiscard]] virtual Ending run(Console& console) = 0;
};

// Each engine has flags of its own, so this one has chosen the command before any is parsed.
inline void declare_engine(Flags& flags) {
    const auto check = [](const std::string& typed) -> Flags::Taken {
        if (typed == "banks" || typed == "llama.cpp") return {};
        return std::unexpected("the engines are banks and llama.cpp");
    };
    flags.add({"--engine", "banks|llama.cpp", "Whose memory to plan (default banks); each has its own --help", check});
}

[[nodiscard]] std::unique_ptr<Command> estimate_command();
[[nodiscard]] std::unique_ptr<Command> plan_command();
[[nodiscard]] std::unique_ptr<Command> llama_cpp_plan_command();
[[nodiscard]] std::unique_ptr<Command> rehearse_command();
[[nodiscard]] std::unique_ptr<Command> verify_command();
[[nodiscard]] std::unique_ptr<Command> check_command();
[[nodiscard]] std::unique_ptr<Command> replay_command();
[[nodiscard]] std::unique_ptr<Command> capture_command();
[[nodiscard]] std::unique_ptr<Command> shrink_command();
[[nodiscard]] std::unique_ptr<Command> make_command();
[[nodiscard]] std::unique_ptr<Command> keep_command();
[[nodiscard]] std::unique_ptr<Command> generate_command();
[[nodiscard]] std::unique_ptr<Command> seeds_command();
[[nodiscard]] std::unique_ptr<Command> suite_command();

}  // namespace loadproof::cli
