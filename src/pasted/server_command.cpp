#include "pasted/server_command.hpp"

#include <ranges>
#include <set>

#include <fmt/core.h>

#include "core/text.hpp"
#include "io/subfolder.hpp"
#include "query/model_names.hpp"

namespace loadproof {
namespace {

struct Server {
    const EngineEntry* engine = nullptr;
    std::size_t start = 0;  // Of the words that name it.
    std::size_t end = 0;
};

std::string first_numbers(std::size_t count) { return separated(std::views::iota(std::size_t{0}, count), ","); }

Server server_in(std::span<const std::string> words) {
    for (std::size_t at = 0; at < words.size(); ++at) {
        for (const EngineEntry& entry : all_engines()) {
            if (entry.syntax == nullptr || sets_a_variable(words[at])) continue;
            if (const std::size_t length = entry.syntax().program_in(words.subspan(at)); length > 0)
                return {&entry, at, at + length};
        }
    }
    return {};
}

// These only start the server. Any other, such as docker or numactl, may give it another machine than the planned one.
bool only_starts_it(std::string_view word) {
    const std::string_view name = base_name_of(word);
    const bool is_a_flag_or_a_number =
        word.starts_with('-') || word.find_first_not_of("0123456789,-.") == std::string_view::npos;
    return is_a_flag_or_a_number || name.starts_with("python") ||
           has_word("nice nohup time exec taskset stdbuf ionice chrt setsid uv uvx run", name);
}

// Up to the first wrapper that has no rule, `env` and NAME=value are taken out.
void read_what_comes_before(ServerCommand& command, std::span<const std::string> words) {
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string& word = words[at];
        const bool is_plain_env =
            base_name_of(word) == "env" && (at + 1 == words.size() || !words[at + 1].starts_with('-'));
        if (command.unplanned.empty() && sets_a_variable(word)) {
            const std::string name = word.substr(0, word.find('='));
            command.variables[name] = command.inherited.variables[name] = word.substr(name.size() + 1);
        } else if (!command.unplanned.empty() || !is_plain_env) {
            command.launcher.push_back(word);
            if (command.unplanned.empty() && !only_starts_it(word))
                command.unplanned.push_back({word, Bearing::rearranges,
                                             fmt::format("no rule covers what {} does to the launch", excerpt(word))});
        }
    }
    const auto visible = command.variables.find("CUDA_VISIBLE_DEVICES");
    if (visible == command.variables.end()) return;
    const std::vector<std::string_view> entries = split(visible->second, ',');
    if (std::set(entries.begin(), entries.end()).size() < entries.size())
        command.faults.emplace_back("CUDA_VISIBLE_DEVICES names a GPU twice, and CUDA then finds none");
}

}  // namespace

bool sets_a_variable(std::string_view word) {
    const std::string name = lower_case(word.substr(0, word.find('=')));
    return !name.empty() && name.size() < word.size() &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

const EngineEntry* engine_of_command(std::span<const std::string> words) { return server_in(words).engine; }

ServerCommand read_command(const Words& words, Inherited inherited) {
    const auto [engine, start, end] = server_in(words);
    ServerCommand command{{.words = words}, engine, inherited};
    read_what_comes_before(command, std::span(words).first(start));
    std::ranges::copy(std::span(words).subspan(start, end - start), std::back_inserter(command.launcher));

    const CommandSyntax syntax = engine->syntax();
    for (auto rest = std::span(words).subspan(end); !rest.empty();
         rest = rest.subspan(command.typed.back().words.size()))
        command.typed.push_back(syntax.flag_in(rest));
    syntax.interpret(command, command.inherited);

    // A variable that has become a flag is no longer set.
    command.inherited = std::move(inherited);
    for (const auto& [name, value] : command.variables) command.inherited.variables[name] = value;
    return command;
}

std::expected<ServerCommand, std::string> read_sound_command(const Words& words, Inherited inherited) {
    if (engine_of_command(words) == nullptr)
        return std::unexpected(
            "give a command of llama-server or vllm serve, as words of their own; rehearse runs any other");
    ServerCommand command = read_command(words, std::move(inherited));
    if (!command.faults.empty()) return std::unexpected(command.faults.front());
    if (command.models.model.empty()) return std::unexpected("the command names no model");
    return command;
}

Result<ModelQuery> with_the_models_of(const ServerCommand& command, ModelQuery query) {
    query.model = command.models.model;
    query.companions = command.models.companions;
    if (!command.models.takes_its_projector) return query;
    if (std::string projector = TRY(locate_by_name(query.model, query)).unused_projector; !projector.empty())
        query.companions.push_back(std::move(projector));
    return query;
}

Words with_placeholders(const ServerCommand& command, const ModelQuery& query) {
    Words words = command.start();
    // A variable that names a model would have the server fetch it.
    std::erase_if(words, [&command](const std::string& word) {
        const FlagTable table = command.engine->syntax().table;
        const auto row = std::ranges::find(table, std::string_view(word).substr(0, word.find('=')), &FlagRow::variable);
        return sets_a_variable(word) && row != table.end() && row->bearing == Bearing::model;
    });
    words.insert(words.end(), command.with_placeholders.begin(), command.with_placeholders.end());
    if (command.models.takes_its_projector && query.companions.size() > command.models.companions.size())
        words.insert(words.end(), {"--mmproj", placeholder_of_companion(command.models.companions.size())});
    return words;
}

Words with_visible_gpus_among(Words command, std::size_t gpus) {
    constexpr std::string_view start = "CUDA_VISIBLE_DEVICES=";
    for (std::string& word : command) {
        if (!word.starts_with(start)) continue;
        const std::vector<std::string_view> entries = split(std::string_view(word).substr(start.size()), ',');
        const auto is_elsewhere = [gpus](std::string_view entry) {
            return entry.starts_with("GPU-") || parse_digits(entry) >= gpus;
        };
        if (entries.size() >= gpus && std::ranges::any_of(entries, is_elsewhere))
            word = fmt::format("{}{}", start, first_numbers(gpus));
    }
    return command;
}

void keep_the_visible_gpus(Machine& machine, const ServerCommand& command) {
    const auto stated = command.variables.find("CUDA_VISIBLE_DEVICES");
    if (stated == command.variables.end()) return;
    const std::vector<std::string_view> entries = split(stated->second, ',');
    if (entries.empty() || entries.front().starts_with('-')) return;

    std::vector<Device> shown;
    for (const std::string_view entry : entries) {
        if (const auto number = parse_digits(entry); number && *number < machine.devices.size())
            shown.push_back(machine.devices[*number]);
    }
    if (shown.size() == entries.size()) {
        machine.devices = std::move(shown);
    } else if (entries.size() < machine.devices.size()) {
        return;
    }
    machine.inherited.variables[stated->first] = first_numbers(entries.size());
}

}  // namespace loadproof
