#include "rehearse/rehearsed_subject.hpp"

#include <numeric>

#include "checkpoint/model_location.hpp"
#include "core/text.hpp"
#include "render/write_image.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::rehearse {
namespace {

[[noreturn]] void give_up(const std::string& why) {
    throw std::system_error(ENOTSUP, std::generic_category(), "cannot rehearse: " + why);
}

Twin twin_of(const std::string& path, const subjects::ScratchFolder& scratch) {
    const Result<Location> model = locate_model(path);
    if (!model) give_up(model.error().message);
    const Result<Twin> twin =
        make_twin(*model->source, {.file = model->file}, scratch.path() / "twin", [](const std::string& /*path*/) {});
    if (!twin) give_up(twin.error().message);
    return *twin;
}

// One GPU's allocations when they were the most. The pool's are left out, since it grows in pieces.
struct Peak {
    std::map<std::uint64_t, std::uint64_t> live;
    std::vector<std::uint64_t> largest;

    void take(const ledger::Event& event) {
        if (is_on_the_host(event.block.kind) || event.block.kind == ledger::Kind::virtual_memory) return;
        if (event.act == ledger::Event::Act::freed) live.erase(event.serial);
        if (event.act == ledger::Event::Act::allocated) live[event.serial] = event.block.bytes;
        const std::vector now(std::views::values(live).begin(), std::views::values(live).end());
        if (std::reduce(now.begin(), now.end()) > std::reduce(largest.begin(), largest.end())) largest = now;
    }
};

cases::Observation observation_of(const Rehearsal& rehearsal, std::span<const Peak> peaks) {
    cases::Observation observed{{{"peak_bytes"}, {"pool_bytes"}, {"pinned_bytes", {rehearsal.peak_pinned.count()}}}};
    for (std::size_t gpu = 0; gpu < peaks.size(); ++gpu) {
        observed.figures[0].values.push_back(rehearsal.accounts[gpu].peak_charged.count());
        observed.figures[1].values.push_back(rehearsal.accounts[gpu].peak_pool.count());
        observed.figures.push_back({name_of(on_device(gpu)) + "_allocations", peaks[gpu].largest});
    }
    return observed;
}

Rehearsal rehearsal_of(const std::string& path, std::vector<std::string> command,
                       std::span<const std::uint64_t> device_memory, const Limits& limits) {
    const subjects::ScratchFolder scratch;
    std::vector<ReservedCard> cards;
    for (const std::uint64_t memory : device_memory) {
        const Card card = card_with(Bytes::of(memory).value());
        cards.push_back({card, cuda_reserve(card)});
    }
    auto rehearsal = run_launch(
        {.command = std::move(command), .twin = twin_of(path, scratch), .gpus = virtual_gpus(cards), .limits = limits},
        ledger::Role::decides);
    if (!rehearsal) give_up(rehearsal.error());
    if (rehearsal->verdict == Verdict::unavailable) give_up(rehearsal->reason);
    return std::move(*rehearsal);
}

}  // namespace

subjects::Observe observe_by_rehearsal(const std::string& server, Limits limits) {
    return [=](const cases::Deployment& /*deployment*/, const Result<subjects::Deployed>& planned,
               const std::filesystem::path& folder) -> std::expected<cases::Observation, subjects::Failure> {
        const subjects::Deployed deployed = TRY(subjects::answered(planned));
        const subjects::ScratchFolder scratch;
        Job job{.command = deployed.command,
                .twin = twin_of(folder / deployed.estimate->files.front().path, scratch),
                .limits = limits};
        job.command.front() = server;
        for (std::string& word : job.command) {
            if (std::ranges::count(deployed.estimate->files, word, &ModelFile::path) > 0) word = folder / word;
        }
        job.command.insert(job.command.end(), {"--no-warmup", "--threads", "1"});
        std::vector<ReservedCard> cards;
        for (const Device& device : deployed.machine.devices) cards.emplace_back(*device.card).card.memory = 4096_GiB;
        job.gpus = virtual_gpus(cards);
        std::vector<Peak> peaks(cards.size());
        job.observer = [&peaks](const ledger::Event& event) {
            peaks.at(is_on_the_host(event.block.kind) ? 0 : event.block.gpu).take(event);
        };

        const auto rehearsal = run_launch(job, ledger::Role::decides);
        if (!rehearsal || rehearsal->verdict == Verdict::unavailable)
            give_up(rehearsal ? rehearsal->reason : rehearsal.error());
        // With no bound to hold, it is enough that it has loaded. Models of speech take no prompt of text.
        const bool has_loaded = !deployed.plan.open_questions.empty() && rehearsal->ending.context > 0;
        if (rehearsal->verdict == Verdict::fits || has_loaded) return observation_of(*rehearsal, peaks);
        if (rehearsal->ending.kind == Ending::Kind::met_a_limit)
            return subjects::fail(subjects::Fault::no_answer, "{}", rehearsal->reason);
        // Its log is written by another thread, so the line that says why it ended need not be the last.
        const std::vector<std::string_view> lines = split(rehearsal->ending.said.last_lines, '\n');
        const auto why =
            std::ranges::find_if(lines, [](std::string_view line) { return contains_any(line, "ASSERT error"); });
        return cases::Observation{.rejection =
                                      fmt::format("{}: {}", rehearsal->reason, why == lines.end() ? "" : *why)};
    };
}

subjects::Ask ask_by_rehearsal(const subjects::Invocation& invocation, Bytes ram_limit) {
    return subjects::by_path([invocation, ram_limit](const subjects::Question& question, const std::string& path) {
        const Rehearsal rehearsal = rehearsal_of(path, subjects::with_settings(invocation.command, question),
                                                 question.device_memory, {invocation.timeout, ram_limit});
        // An engine may try an allocation to learn that there is no room, and then decline.
        const bool has_declined =
            !rehearsal.ending.said.shortage.empty() ||
            rehearsal.ending.how == fmt::format("it exited with status {}", invocation.refusal_exit);
        if (rehearsal.verdict == Verdict::inconclusive || has_declined)
            return subjects::Reply{.refusal = rehearsal.reason};
        return subjects::Reply{.count = rehearsal.verdict == Verdict::fits ? 1 : 0, .ending = rehearsal.reason};
    });
}

subjects::Capabilities::Peak rehearsed_peak_of(const cases::Case& example, std::vector<std::string> command,
                                               Bytes ram_limit) {
    const subjects::ScratchFolder folder;
    cases::write_image(cases::render(example), folder.path());
    const Rehearsal rehearsal = rehearsal_of(folder.path() / subjects::path_within(example), std::move(command),
                                             std::array{(16'384_GiB).count()}, {.memory = ram_limit});
    if (rehearsal.verdict != Verdict::fits) return std::unexpected(rehearsal.reason);
    return rehearsal.accounts.front().peak.count();
}

}  // namespace loadproof::rehearse
