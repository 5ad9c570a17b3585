#include "engines/engine_report.hpp"

#include <fmt/core.h>

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "report/json_report.hpp"

namespace loadproof {
namespace {

// There a variable outlives the command that it was set for, so each is put back.
std::string in_powershell(const EngineCommand& invocation) {
    std::string call = quoted_words(invocation.command, System::windows);
    if (call.starts_with('\'') || call.starts_with('"')) call.insert(0, "& ");  // It would only print a quoted name.
    if (invocation.variables.empty()) return call;

    call.pop_back();  // The line goes on.
    std::vector<std::string> names;
    std::string settings;
    for (const auto& [name, value] : invocation.variables) {
        names.push_back("$env:" + name);
        settings += fmt::format("{} = {}; ", names.back(), powershell_string(value));
    }
    return fmt::format("$saved = {0}; try {{ {1}{2} }} finally {{ {0} = $saved }}\n", separated(names, ", "), settings,
                       call);
}

}  // namespace

void write_footprint(JsonWriter& json, const Plan& plan, const EngineCommand& invocation) {
    write_admission(json, plan);
    write_allocations(json, plan);
    json.objects("cards", invocation.gpus, [&json](const ReservedCard& gpu) {
        json.field("name", gpu.card.name).field("total_bytes", gpu.card.memory).field("reserve_bytes", gpu.reserve);
    });
    json.field("command", invocation.command).field("environment", [&] {
        for (const auto& [name, value] : invocation.variables) json.field(name, value);
    });
    json.field("unplanned", invocation.unplanned | std::views::transform(&Unplanned::name));
}

void mind_the_pasted(const Pasted& pasted, std::span<const std::string> spelt_out, Bearing cannot_cure, Plan& plan,
                     EngineCommand& invocation) {
    Words command = pasted.launcher;
    command.insert(command.end(), pasted.model_words.begin(), pasted.model_words.end());
    command.insert(command.end(), spelt_out.begin(), spelt_out.end());
    command.insert(command.end(), pasted.kept.begin(), pasted.kept.end());
    invocation.command = without_secrets(pasted, std::move(command));
    for (const auto& [name, value] : pasted.variables)
        invocation.variables.emplace(
            name, without_secrets(pasted, Words{fmt::format("{}={}", name, value)}).front().substr(name.size() + 1));

    invocation.unplanned.insert(invocation.unplanned.begin(), pasted.unplanned.begin(), pasted.unplanned.end());
    for (const Unplanned& each : invocation.unplanned) {
        if (each.bearing > cannot_cure) plan.verdict = Verdict::undecided;
        plan.leave_open(without_secrets(pasted, each.why));
        plan.remedies.clear();  // None of them is known to fit.
    }
}

Words flags_without(std::span<const std::string> flags, std::string_view names) {
    Words kept;
    for (std::size_t at = 0; at < flags.size(); ++at) {
        if (has_word(names, flags[at])) {
            ++at;
        } else {
            kept.push_back(flags[at]);
        }
    }
    return kept;
}

std::string cards_text(const EngineCommand& invocation) {
    std::vector<std::string> runs;
    for (auto first = invocation.gpus.begin(); first != invocation.gpus.end();) {
        const Card& card = first->card;
        const auto end =
            std::find_if(first, invocation.gpus.end(), [&card](const ReservedCard& gpu) { return gpu.card != card; });
        runs.push_back(fmt::format("{}{} with {}{}", end - first > 1 ? fmt::format("{} × ", end - first) : "",
                                   printable(card.name), in_binary_units(card.memory),
                                   card.is_integrated ? ", which the host shares" : ""));
        first = end;
    }
    const bool is_pinned = invocation.variables.contains("CUDA_DEVICE_ORDER");
    return fmt::format("{}{}\n", separated(runs, " · "), is_pinned ? " · taken to be in nvidia-smi's order" : "");
}

std::string quoted_words(const std::vector<std::string>& words, System system) {
    const auto quote = system == System::windows ? powershell_word : shell_word;
    return fmt::format("{}\n", separated(words | std::views::transform(quote), " "));
}

std::string EngineCommand::line() const {
    if (system == System::windows) return in_powershell(*this);
    std::string settings;
    for (const auto& [name, value] : variables) settings += fmt::format("{}={} ", name, shell_word(value));
    return settings + quoted_words(command, system);
}

}  // namespace loadproof
