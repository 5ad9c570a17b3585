#include "rehearse/rehearsal.hpp"

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::rehearse {
namespace {

std::string reason_for(const ledger::Obstacle& obstacle) {
    if (obstacle.cause == ledger::Obstacle::Cause::missing_call)
        return fmt::format("it needs {}, which the virtual GPUs do not have", obstacle.name);
    if (obstacle.name.starts_with("libcu") || obstacle.name.starts_with("libn"))
        return fmt::format("it loaded NVIDIA's own {}, which runs only on a real driver", obstacle.name);
    return fmt::format("the CUDA runtime is linked statically into {}; build it with `-cudart shared`",
                       obstacle.name.empty() ? "the program" : obstacle.name);
}

std::string reason_for_running_out(const Rehearsal& rehearsal, std::size_t gpu) {
    const ledger::Refusal& refusal = rehearsal.accounts[gpu].last_refusal.value();
    const Ending& ending = rehearsal.ending;
    std::string when;
    if (ending.filled_tokens) when = " as the model was loaded";
    if (ending.context > 0)
        when = fmt::format(" after {} of {} tokens", grouped(*ending.filled_tokens), grouped(ending.context));
    return fmt::format("GPU {} was asked for {} with {} free{}, and {}", gpu, in_binary_units(refusal.asked.bytes),
                       in_binary_units(refusal.free), when, ending.how);
}

std::pair<Verdict, std::string> judged(const Rehearsal& rehearsal, const ledger::LedgerServer& books) {
    using enum Verdict;
    const Ending& ending = rehearsal.ending;
    const bool has_finished = ending.kind == Ending::Kind::finished;
    const bool has_used_a_gpu =
        rehearsal.peak_pinned > 0_B ||
        std::ranges::any_of(rehearsal.accounts, [](const ledger::Account& account) { return account.peak > 0_B; });
    const std::optional<std::uint32_t> refusing = books.ledger().last_to_refuse();

    if (books.obstacle()) return {unavailable, reason_for(*books.obstacle())};
    if (!ending.undefined_call.empty())
        return {unavailable, reason_for({ledger::Obstacle::Cause::missing_call, ending.undefined_call})};
    if (ending.kind == Ending::Kind::met_a_limit) return {inconclusive, ending.how};
    if (!has_finished && refusing) return {out_of_memory, reason_for_running_out(rehearsal, *refusing)};
    if (!has_used_a_gpu) return {inconclusive, ending.how + ", and it never used a GPU"};
    if (!has_finished) return {inconclusive, ending.how + ", though no allocation was refused"};
    if (!ending.filled_tokens) return {fits, "it ran to its end"};
    return {fits, fmt::format("its context was filled with {} tokens", grouped(*ending.filled_tokens))};
}

}  // namespace

std::string_view name_of(Verdict verdict) {
    return std::to_array<std::string_view>({"fits", "out_of_memory", "inconclusive", "unavailable"})
        .at(std::to_underlying(verdict));
}

Rehearsal Rehearsal::unavailable(std::vector<ledger::Gpu> gpus, std::string reason) {
    const std::vector<ledger::Account> accounts(gpus.size());
    return {
        .verdict = Verdict::unavailable, .reason = std::move(reason), .gpus = std::move(gpus), .accounts = accounts};
}

std::vector<ledger::Gpu> virtual_gpus(const std::vector<Card>& cards, std::optional<Bytes> reserve) {
    std::vector<ledger::Gpu> gpus;
    for (const Card& card : cards) {
        ledger::Gpu gpu{.card = card, .reserve = reserve.value_or(cuda_reserve(card))};
        gpu.uuid.fill(static_cast<unsigned char>(0xa0 + gpus.size()));
        gpus.push_back(std::move(gpu));
    }
    return gpus;
}

std::expected<Rehearsal, std::string> run_launch(const Launch& launch, ledger::Role role) {
    const auto libraries = Libraries::find();
    if (!libraries) return Rehearsal::unavailable(launch.gpus, libraries.error());

    // ggml would start a debugger to print where it aborted. An ollama inside a script would tidy the user's store.
    const subjects::ScratchFolder scratch;
    subjects::Program program{
        .command = launch.twin ? subjects::with_path(launch.command, launch.twin->path) : launch.command,
        .variables = {{"TMPDIR", scratch.path()}, {"GGML_NO_BACKTRACE", "1"}, {"OLLAMA_NOPRUNE", "1"}}};
    std::unique_ptr<Server> server = TRY(as_ollama(program, launch.twin, scratch.path()));
    if (!server) server = as_llama_server(program);

    ledger::LedgerServer books({launch.gpus, role, launch.observer}, launch.twin.value_or(Twin()).distinct_words);
    if (role == ledger::Role::decides) libraries->stand_in_for_cuda(program, books.socket_name());
    if (role == ledger::Role::records) libraries->record_cuda(program, books.socket_name());

    Rehearsal rehearsal{.ending = supervise(program, server.get(), books, launch.limits, launch.watchers),
                        .gpus = launch.gpus,
                        .accounts = books.ledger().accounts(),
                        .peak_pinned = books.ledger().peak_pinned()};
    std::tie(rehearsal.verdict, rehearsal.reason) = judged(rehearsal, books);
    return rehearsal;
}

}  // namespace loadproof::rehearse
