#include "cli/flags/launch_flags.hpp"

#include "core/text.hpp"
#include "io/interrupt.hpp"
#include "machine/host_probe.hpp"
#include "query/model_query.hpp"
#include "report/text_report.hpp"

namespace loadproof::cli {
namespace {

std::string filling_text(const rehearse::Filling& filling) {
    constexpr std::uint64_t width = 30;
    const std::uint64_t context = filling.context;
    const std::uint64_t tokens = filling.tokens;
    if (context == 0) return "running";
    return fmt::format("filling the context {} {} of {} tokens", bar(tokens * width / context, width), grouped(tokens),
                       grouped(context));
}

}  // namespace

void LaunchFlags::declare(Flags& flags) {
    flags.seconds("--timeout", timeout_, "How long CMD may run (default 300)");
    flags.size("--ram-limit", ram_limit_, "How much real memory CMD may take (default: half of what is free)");
    flags.toggle("--verbose", is_verbose_, "Show CMD's own output, on stderr");
    flags.trailing_command(command_);
}

std::expected<void, Stop> LaunchFlags::check_command(const std::string& model) const {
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

std::expected<rehearse::Launch, Stop> LaunchFlags::launch(const std::string& model,
                                                          std::optional<std::chrono::milliseconds> http_timeout,
                                                          Console& console) {
    TRY(check_command(model));
    rehearse::Launch launch{.command = *command_, .watchers = {.shows_output = is_verbose_}};
    launch.limits.time = timeout_.value_or(launch.limits.time);
    const auto free = host_free_memory();
    if (!ram_limit_ && !free)
        return usage_error("give --ram-limit, since this machine's free memory is not known: " + free.error());
    launch.limits.memory = ram_limit_ ? *ram_limit_ : free->divided_down(2);
    if (!is_verbose_) {
        launch.watchers.tick = [&console](const rehearse::Filling& filling) {
            console.progress([&] { return filling_text(filling); });
        };
    }

    std::optional<Location> location;
    if (!model.empty())
        location = TRY(locate_anywhere(model, {.http_timeout = http_timeout, .announce_wait = Console::note}));
    defer_interrupts();
    if (!location) return launch;
    const auto show = [&console](const std::string& path) {
        console.progress([&] { return "reading " + printable(path); });
    };
    launch.twin = TRY(rehearse::make_twin(*location, scratch_.emplace().path() / "twin", show));
    return launch;
}

}  // namespace loadproof::cli
