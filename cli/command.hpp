#pragma once

#include <memory>
#include <string_view>

#include "cli/console.hpp"
#include "core/flags.hpp"
#include "core/immovable.hpp"

namespace loadproof {
struct EngineEntry;
}  // namespace loadproof

namespace loadproof::cli {

struct Help {
    std::string_view name;
    std::string_view summary;
    std::string examples;
};

class Command : public Immovable {
public:
    [[nodiscard]] virtual Help help() const = 0;
    virtual void declare(Flags& flags) = 0;

    // Called once the flags have their values.
    [[nodiscard]] virtual Ending run(Console& console) = 0;
};

[[nodiscard]] std::unique_ptr<Command> estimate_command(const EngineEntry& engine);
[[nodiscard]] std::unique_ptr<Command> plan_command(const EngineEntry& engine);
[[nodiscard]] std::unique_ptr<Command> verify_command(const EngineEntry& engine);

[[nodiscard]] std::unique_ptr<Command> rehearse_command();
[[nodiscard]] std::unique_ptr<Command> machine_command();
[[nodiscard]] std::unique_ptr<Command> check_command();
[[nodiscard]] std::unique_ptr<Command> merge_command();
[[nodiscard]] std::unique_ptr<Command> replay_command();
[[nodiscard]] std::unique_ptr<Command> capture_command();
[[nodiscard]] std::unique_ptr<Command> shrink_command();
[[nodiscard]] std::unique_ptr<Command> make_command();
[[nodiscard]] std::unique_ptr<Command> keep_command();
[[nodiscard]] std::unique_ptr<Command> generate_command();
[[nodiscard]] std::unique_ptr<Command> seeds_command();
[[nodiscard]] std::unique_ptr<Command> suite_command();
[[nodiscard]] std::unique_ptr<Command> list_command();

}  // namespace loadproof::cli
