#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "core/size_text.hpp"
#include "engines/registry/registry.hpp"
#include "machine/card_table.hpp"

namespace loadproof::cli {
namespace {

Exit list_architectures(Console& console) {
    std::vector<std::pair<std::string_view, KnownArchitecture>> rows;
    std::string text = fmt::format("{:<11}{:<36}{:<19}{}\n", "engine", "architecture", "proven for", "model types");
    for (const EngineEntry& engine : all_engines()) {
        for (const KnownArchitecture& each : engine.make()->architectures()) {
            rows.emplace_back(engine.name, each);
            text += fmt::format("{:<11}{:<36}{:<19}{}\n", engine.name, each.name, each.proven,
                                fmt::join(each.model_types, " "));
        }
    }
    const auto write = [&rows](JsonWriter& json) {
        json.objects("architectures", rows, [&json](const auto& row) {
            json.field("engine", row.first).field("name", row.second.name).field("proven", row.second.proven);
            json.field("model_types", row.second.model_types);
        });
    };
    return console.report(Exit::yes, [&] { return text; }, write);
}

Exit list_gpus(Console& console) {
    const auto capability_of = [](const KnownCard& card) {
        return fmt::format("{}.{}", card.capability.major, card.capability.minor);
    };
    std::string text;
    for (const KnownCard& card : known_cards())
        text += fmt::format("{:<20}{:>11}{:>6}  {}\n", card.key, in_binary_units(card.memory), capability_of(card),
                            card.name);
    const auto write = [&](JsonWriter& json) {
        json.objects("gpus", known_cards(), [&](const KnownCard& card) {
            json.field("key", card.key).field("name", card.name).field("total_bytes", card.memory);
            json.field("compute_capability", capability_of(card)).field("multiprocessors", card.multiprocessors);
        });
    };
    return console.report(Exit::yes, [&] { return text; }, write);
}

class ListCommand final : public Command {
public:
    [[nodiscard]] Help help() const override {
        return {"list", "List the architectures that there are rules for, or the GPUs that have names",
                "  loadproof list architectures\n  loadproof list gpus --json"};
    }

    void declare(Flags& flags) override { flags.text("WHAT", "WORD", what_, "architectures or gpus"); }

    Ending run(Console& console) override {
        if (what_ == "architectures") return list_architectures(console);
        if (what_ == "gpus") return list_gpus(console);
        return usage_error("give architectures or gpus");
    }

private:
    std::string what_;
};

}  // namespace

std::unique_ptr<Command> list_command() { return std::make_unique<ListCommand>(); }

}  // namespace loadproof::cli
