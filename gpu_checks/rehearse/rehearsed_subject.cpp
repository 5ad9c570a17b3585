#include "rehearse/rehearsed_subject.hpp"

#include "checkpoint/model_location.hpp"
#include "core/text.hpp"
#include "render/write_image.hpp"

namespace loadproof::rehearse {
namespace {

[[noreturn]] void give_up(const std::string& why) {
    throw std::system_error(ENOTSUP, std::generic_category(), "cannot rehearse: " + why);
}

Rehearsal rehearsal_of(const std::string& path, std::vector<std::string> command,
                       std::span<const std::uint64_t> device_memory, const Limits& limits) {
    const subjects::ScratchFolder scratch;
    std::vector<ReservedCard> cards;
    for (const std::uint64_t memory : device_memory) {
        const Card card = card_with(Bytes::of(memory).value());
        cards.push_back({card, cuda_reserve(card)});
    }
    return rehearse_or_give_up(
        {.command = std::move(command), .twin = twin_of(path, scratch), .gpus = virtual_gpus(cards), .limits = limits});
}

}  // namespace

Twin twin_of(const std::string& path, const subjects::ScratchFolder& scratch) {
    const Result<Location> model = locate_model(path);
    if (!model) give_up(model.error().message);
    const Result<Twin> twin =
        make_twin(*model->source, {.file = model->file}, scratch.path() / "twin", [](const std::string& /*path*/) {});
    if (!twin) give_up(twin.error().message);
    return *twin;
}

Rehearsal rehearse_or_give_up(const Job& job) {
    auto rehearsal = run_launch(job, ledger::Role::decides);
    if (!rehearsal) give_up(rehearsal.error());
    if (rehearsal->verdict == Verdict::unavailable) give_up(rehearsal->reason);
    return std::move(*rehearsal);
}

subjects::Ask ask_by_rehearsal(const subjects::Invocation& invocation, Bytes ram_limit) {
    return subjects::by_path([invocation, ram_limit](const subjects::Question& question, const std::string& path) {
        const Rehearsal rehearsal = rehearsal_of(path, subjects::with_settings(invocation.command, question, path),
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
