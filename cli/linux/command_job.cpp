// Makes the command after "--" into a job, and runs it for `verify`.
#include "cli/flags/command_flags.hpp"
#include "cli/flags/pasted_command.hpp"
#include "core/text.hpp"
#include "machine/host_probe.hpp"
#include "os/interrupt.hpp"
#include "report/text_report.hpp"
#include "verify/command_check.hpp"

namespace loadproof::cli {
namespace {

using Clock = std::chrono::steady_clock;

std::string filling_text(const rehearse::Filling& filling, std::string_view last_line, Clock::time_point start) {
    constexpr std::uint64_t width = 30;
    const std::uint64_t context = filling.context;
    const std::uint64_t tokens = filling.tokens;
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start).count();
    if (context == 0) return fmt::format("running for {} s: {}", seconds, printable(last_line.substr(0, 2 * width)));
    return fmt::format("filling the context {} {} of {} tokens", bar(tokens * width / context, width), grouped(tokens),
                       grouped(context));
}

}  // namespace

std::expected<void, Stop> CommandFlags::check_command(const std::string& model) const {
    if (!command_ || command_->empty()) return usage_error("give the command after --, such as -- llama-server -m {}");
    const bool takes_the_twin = rehearse::is_ollama_serve(*command_) ||
                                std::ranges::any_of(*command_, [](const auto& word) { return word.contains("{}"); });
    if (!model.empty() && !takes_the_twin) return usage_error("put {} in the command, where MODEL's path goes");
    const auto is_a_placeholder = [](const std::string& word) {
        return word == "{}" || (word.starts_with('-') && word.ends_with("={}"));
    };
    if (model.empty() && std::ranges::any_of(*command_, is_a_placeholder))
        return usage_error("{} stands for MODEL, and none is given before --");
    return {};
}

// Those that the model's name stands for come first, and a command is free to leave those out.
std::expected<void, Stop> CommandFlags::check_companions(const ModelQuery& query, std::size_t count) const {
    const auto is_named = [this](const std::string& place) {
        return std::ranges::any_of(*command_, [&place](const std::string& word) { return word.contains(place); });
    };
    if (const std::string next = placeholder_of_companion(count); is_named(next))
        return usage_error(next + " stands for a file that --with gives");
    for (std::size_t number = 0; number < count && !rehearse::is_ollama_serve(*command_); ++number) {
        const std::string place = placeholder_of_companion(number);
        if (is_named(place)) continue;
        if (number + query.companions.size() >= count)
            return usage_error(fmt::format("put {} in the command, where the path of that --with goes", place));
        Console::note(
            fmt::format("{} has a further file, which the command leaves out; {} stands for it", query.model, place));
    }
    return {};
}

std::expected<rehearse::Job, Stop> CommandFlags::launch(ModelQuery query, Console& console) {
    TRY(check_command(query.model));
    if (query.model.empty() && (!query.companions.empty() || !query.request.variant.empty()))
        return usage_error("--with and --variant go with a MODEL");
    query.announce_wait = Console::note;
    if (const auto server = query.model.empty() ? read_for_its_models(*command_) : std::nullopt) {
        query = TRY(with_the_models_of(*server, query));
        command_ = with_placeholders(*server, query);
        std::ranges::copy(server->models.drafts_for_a_rehearsal, std::back_inserter(query.companions));
    }
    if (sets_a_variable(command_->front())) command_->insert(command_->begin(), "env");
    rehearse::Job launch{.command = *command_, .watchers = {.shows_output = is_verbose_}};
    launch.limits.time = timeout_.value_or(launch.limits.time);
    const auto free = host_free_memory();
    if (!ram_limit_ && !free)
        return usage_error("give --ram-limit, since this machine's free memory is not known: " + free.error());
    launch.limits.memory = ram_limit_ ? *ram_limit_ : free->divided_down(2);
    if (!is_verbose_) {
        if (rehearse::serves_with_torch(*command_))
            Console::note("this engine compiles its kernels on its first start, which takes minutes");
        launch.watchers.tick = [this, &console, start = Clock::now()](const rehearse::Filling& filling,
                                                                      std::string_view last_line) {
            console.progress_of_a_long_run([&] { return heading_ + filling_text(filling, last_line, start); });
        };
    }

    std::optional<NamedModel> model;
    if (!query.model.empty()) model = TRY(locate_by_name(query.model, query));
    defer_interrupts();
    if (!model) return launch;
    const auto show = [&console](const std::string& path) {
        console.progress([&] { return "reading " + printable(path); });
    };
    launch.twin = TRY(rehearse::make_twin(*model, query, scratch_.emplace().path(), show));
    TRY(check_companions(query, launch.twin->companions.size()));
    return launch;
}

Ending CommandFlags::verify(ModelQuery query, std::optional<Bytes> reserve, Console& console) {
    const auto check = gpu::check_command(TRY(launch(std::move(query), console)), reserve);
    if (!check) return usage_error(check.error());
    return console.report(
        exit_for(tone_of(check->conclusion)), [&] { return gpu::command_check_text(*check, console.palette()); },
        [&](JsonWriter& json) { gpu::write_command_check(json, *check); });
}

}  // namespace loadproof::cli
