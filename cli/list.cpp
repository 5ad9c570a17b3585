#include <fmt/core.h>

#include "cli/command.hpp"
#include "core/size_text.hpp"
#include "core/text.hpp"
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
                                separated(each.model_types, " "));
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

struct ListedFlag {
    std::string_view engine;
    std::string_view spelling;
    std::string_view bearing;
    std::string_view values;
};

Exit list_flags(Console& console) {
    constexpr auto bearings = std::to_array<std::string_view>(
        {"planned", "planned", "no_bearing", "handed_over", "handed_over", "handed_over"});
    constexpr auto values = std::to_array<std::string_view>({"none", "one", "two", "one_or_none", "several"});
    std::vector<ListedFlag> all;
    std::string text;
    for (const EngineEntry& engine : all_engines()) {
        for (const FlagRow& row : engine.syntax == nullptr ? FlagTable() : engine.syntax().table) {
            for (const std::string_view spelling : split(row.spellings, ' ')) {
                all.push_back({engine.name, spelling, bearings.at(std::to_underlying(row.bearing)),
                               values.at(std::to_underlying(row.values))});
                text += fmt::format("{:<11}{:<13}{}\n", engine.name, all.back().bearing, spelling);
            }
        }
    }
    const auto write = [&all](JsonWriter& json) {
        json.objects("flags", all, [&json](const ListedFlag& flag) {
            json.field("engine", flag.engine)
                .field("name", flag.spelling)
                .field("bearing", flag.bearing)
                .field("values", flag.values);
        });
    };
    return console.report(Exit::yes, [&] { return text; }, write);
}

class ListCommand final : public Command {
public:
    [[nodiscard]] Help help() const override {
        return {"list", "List the architectures that have rules, the GPUs that have names, or the engines' flags",
                "  loadproof list architectures\n  loadproof list gpus --json\n  loadproof list flags"};
    }

    void declare(Flags& flags) override { flags.text("WHAT", "WORD", what_, "architectures, gpus or flags"); }

    Ending run(Console& console) override {
        if (what_ == "architectures") return list_architectures(console);
        if (what_ == "gpus") return list_gpus(console);
        if (what_ == "flags") return list_flags(console);
        return usage_error("give architectures, gpus or flags");
    }

private:
    std::string what_;
};

}  // namespace

std::unique_ptr<Command> list_command() { return std::make_unique<ListCommand>(); }

}  // namespace loadproof::cli
