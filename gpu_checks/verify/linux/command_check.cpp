#include "verify/command_check.hpp"

#include <ranges>

#include "core/size_text.hpp"
#include "core/text.hpp"

namespace loadproof::gpu {
namespace {

using rehearse::Rehearsal;

// Each turn takes a little more, so both runs must have as many, though a real GPU is slower.
constexpr std::uint64_t turns_of_a_chat = 4;

// Attention's scratch space goes with the blocks that run side by side. A rehearsal cannot know a kernel's registers,
// and so takes up to four on a multiprocessor where a real one may run one.
bool is_explained_by_occupancy(Bytes rehearsed_pool, Bytes real_pool, const Card& card) {
    const Tally of_three_blocks = 256_KiB * static_cast<unsigned>(card.multiprocessors);
    return real_pool.minus_or_zero(rehearsed_pool) <= 8_MiB &&
           rehearsed_pool.minus_or_zero(real_pool) <= std::max(8_MiB, of_three_blocks.bytes().value_or(0_B));
}

bool has_a_verdict(const Rehearsal& run) { return tone_of(run.verdict) != Tone::doubtful; }

// Torch's servers give their cache what is left, so their peaks move with any error in the allowances.
std::optional<std::string> difference_in_peaks(const Rehearsal& rehearsed, const Rehearsal& real) {
    const Bytes tolerance = real.accounts.size() > 1 ? 1024_MiB : 512_MiB;
    for (std::size_t gpu = 0; gpu < real.accounts.size(); ++gpu) {
        const auto [least, most] = std::minmax(rehearsed.accounts[gpu].peak, real.accounts[gpu].peak);
        if (most.minus_or_zero(least) > tolerance)
            return fmt::format("GPU {}'s peak was {}, where the rehearsal had {}", gpu,
                               in_binary_units(real.accounts[gpu].peak), in_binary_units(rehearsed.accounts[gpu].peak));
    }
    return std::nullopt;
}

// Where memory runs out, how far a program gets depends on what CUDA itself took. So no sizes are compared then.
std::optional<std::string> difference_between(const Rehearsal& rehearsed, const Rehearsal& real) {
    if (rehearsed.verdict != real.verdict)
        return fmt::format("the rehearsal said {}, but really {}", name_of(rehearsed.verdict), real.reason);
    if (real.verdict == rehearse::Verdict::out_of_memory) {
        const auto has_refused = [](const ledger::Account& account) { return account.refusals > 0; };
        if (std::ranges::equal(rehearsed.accounts, real.accounts, {}, has_refused, has_refused)) return std::nullopt;
        return "other GPUs ran out than in the rehearsal: " + real.reason;
    }
    if (rehearsed.has_allowances() && real.ending.filled_tokens) return difference_in_peaks(rehearsed, real);
    for (std::size_t gpu = 0; gpu < real.accounts.size(); ++gpu) {
        const ledger::Account& expected = rehearsed.accounts[gpu];
        const ledger::Account& seen = real.accounts[gpu];
        const Bytes expected_rest = expected.peak.minus_or_zero(expected.peak_pool);
        const Bytes seen_rest = seen.peak.minus_or_zero(seen.peak_pool);
        if (expected_rest != seen_rest)
            return fmt::format("GPU {}'s peak less its pool was {} bytes, where the rehearsal had {}", gpu,
                               grouped(seen_rest.count()), grouped(expected_rest.count()));
        if (!is_explained_by_occupancy(expected.peak_pool, seen.peak_pool, real.gpus.at(gpu).card))
            return fmt::format("GPU {}'s pool was {}, where the rehearsal had {}", gpu, in_binary_units(seen.peak_pool),
                               in_binary_units(expected.peak_pool));
    }
    // Torch pins a few bytes to read a value back, where a rehearsal has computed it on the host.
    const auto [least, most] = std::minmax(rehearsed.peak_pinned, real.peak_pinned);
    if (most.minus_or_zero(least) <= (rehearsed.has_allowances() ? 4_KiB : 0_B)) return std::nullopt;
    return fmt::format("it pinned {} bytes, where the rehearsal had {}", grouped(real.peak_pinned.count()),
                       grouped(rehearsed.peak_pinned.count()));
}

}  // namespace

std::optional<Bytes> CommandCheck::cudas_own_on(std::size_t gpu) const {
    if (!real || driver_peaks.empty()) return std::nullopt;
    return driver_peaks.at(gpu).minus_or_zero(real->accounts.at(gpu).peak_charged);
}

void conclude(CommandCheck& check, bool was_on_stand_ins) {
    using enum Conclusion;
    const auto end_as = [&check](Conclusion conclusion, std::string reason) {
        check.conclusion = conclusion;
        check.reason = std::move(reason);
    };
    const Rehearsal& rehearsed = check.rehearsed.value();
    if (rehearsed.verdict == rehearse::Verdict::unavailable) {
        check.cause = "no_rehearsal";
        return end_as(unavailable, rehearsed.reason);
    }
    if (!has_a_verdict(rehearsed)) return end_as(inconclusive, "in the rehearsal " + rehearsed.reason);
    const Rehearsal& real = check.real.value();
    if (!has_a_verdict(real)) return end_as(inconclusive, "as it was recorded on the GPUs, " + real.reason);
    if (auto difference = difference_between(rehearsed, real)) return end_as(refuted, std::move(*difference));

    const std::string held = fmt::format("the rehearsal held, and both runs say {}", name_of(real.verdict));
    if (was_on_stand_ins) return end_as(simulated, held + ", but the GPUs are not real");
    end_as(confirmed, held);
}

std::expected<CommandCheck, std::string> check_command(rehearse::Job launch, std::optional<Bytes> reserve) {
    const auto machine = survey_real_gpus();
    if (!machine) return CommandCheck{Conclusion::unavailable, machine.error().message, machine.error().cause};
    launch.gpus = machine->gpus;
    launch.limits.turns = turns_of_a_chat;
    for (ledger::Gpu& gpu : launch.gpus) gpu.reserve = reserve.value_or(gpu.reserve);

    CommandCheck check{.rehearsed = TRY(rehearse::run_launch(launch, ledger::Role::decides))};
    if (has_a_verdict(*check.rehearsed)) {
        // The program waits while each event is told, so no allocation comes and goes between two samples.
        std::optional<Gauge> gauge = Gauge::of(launch.gpus);
        if (gauge) {
            launch.observer = [&gauge](const ledger::Event&) { gauge->sample(); };
            launch.watchers.tick = [&gauge, show = launch.watchers.tick](const rehearse::Filling& filling,
                                                                         std::string_view last_line) {
                gauge->sample();
                if (show) show(filling, last_line);
            };
        }
        check.real = TRY(rehearse::run_launch(launch, ledger::Role::records));
        if (gauge) check.driver_peaks = gauge->peaks();
    }
    conclude(check, machine->are_stand_ins);
    return check;
}

std::string command_check_text(const CommandCheck& check, Palette palette) {
    const auto size = [](std::optional<Bytes> bytes) { return bytes ? in_binary_units(*bytes) : "-"; };
    std::string text;
    if (check.real) {
        constexpr std::string_view row = "{:<8}{:>12}{:>12}{:>16}{:>12}{:>16}{:>14}\n";
        text = fmt::format(row, "", "rehearsed", "real", "rehearsed pool", "real pool", "by the driver", "CUDA's own");
        for (std::size_t gpu = 0; gpu < check.real->gpus.size(); ++gpu) {
            const ledger::Account& expected = check.rehearsed->accounts[gpu];
            const ledger::Account& seen = check.real->accounts[gpu];
            text += fmt::format(row, fmt::format("GPU {}", gpu), size(expected.peak), size(seen.peak),
                                size(expected.peak_pool), size(seen.peak_pool),
                                check.driver_peaks.empty() ? "-" : size(check.driver_peaks[gpu]),
                                size(check.cudas_own_on(gpu)));
        }
        text += fmt::format("{:<8}{:>12}{:>12}\n\n", "pinned", size(check.rehearsed->peak_pinned),
                            size(check.real->peak_pinned));
        for (std::size_t gpu = 0; gpu < check.real->gpus.size(); ++gpu) {
            const Bytes usual = cuda_reserve(check.real->gpus[gpu].card);
            if (check.cudas_own_on(gpu) > usual)
                text += fmt::format(
                    "note: on GPU {}, CUDA took more than the {} that rehearse sets aside; pass --reserve\n", gpu,
                    size(usual));
        }
    }
    return text + fmt::format("{}: {}\n", palette(tone_of(check.conclusion), name_of(check.conclusion)),
                              printable(check.reason));
}

void write_command_check(JsonWriter& json, const CommandCheck& check) {
    json.field("verdict", name_of(check.conclusion)).field("reason", check.reason).field("cause", or_null(check.cause));
    json.object_or_null("rehearsed", check.rehearsed, rehearse::write_rehearsal);
    json.object_or_null("real", check.real, rehearse::write_rehearsal);
    json.objects("driver", std::views::iota(std::size_t{0}, check.driver_peaks.size()), [&](std::size_t gpu) {
        json.field("peak_bytes", check.driver_peaks[gpu]).field("cudas_own_bytes", check.cudas_own_on(gpu));
    });
}

}  // namespace loadproof::gpu
