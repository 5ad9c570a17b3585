// One run of a program with books kept on its GPUs, and what is made of it.
#pragma once

#include "machine/machine.hpp"
#include "rehearse/libraries.hpp"
#include "rehearse/supervisor.hpp"
#include "report/colour.hpp"
#include "report/json_writer.hpp"

namespace loadproof::rehearse {

enum class Verdict : std::uint8_t { fits, out_of_memory, inconclusive, unavailable };

[[nodiscard]] std::string_view name_of(Verdict verdict);
[[nodiscard]] constexpr Tone tone_of(Verdict verdict) {
    if (verdict == Verdict::fits) return Tone::good;
    return verdict == Verdict::out_of_memory ? Tone::bad : Tone::doubtful;
}

struct Job {
    std::vector<std::string> command;  // With `{}` for the twin.
    std::optional<Twin> twin;
    std::vector<ledger::Gpu> gpus;
    Limits limits;
    Watchers watchers;
    ledger::Ledger::Observer observer;
    std::optional<Host> host;  // Where there is one, the program sees it and is held to it. Its free memory is known.
};

struct Rehearsal {
    Verdict verdict{};
    std::string reason;
    Ending ending;
    std::vector<ledger::Gpu> gpus;
    std::vector<ledger::Account> accounts;
    Bytes peak_pinned;
    std::optional<Bytes> host_room;  // With an integrated GPU it is that of the one pool.

    [[nodiscard]] static Rehearsal unavailable(std::vector<ledger::Gpu> gpus, std::string reason);

    [[nodiscard]] bool has_allowances() const;

    // Null unless the host is judged.
    [[nodiscard]] std::optional<bool> do_mapped_weights_fit() const;
};

[[nodiscard]] std::string reason_for(const ledger::Obstacle& obstacle);

// Gives each a UUID.
[[nodiscard]] std::vector<ledger::Gpu> virtual_gpus(const std::vector<ReservedCard>& cards);

// On virtual GPUs where the ledger decides, and on the real ones where it records. The error is the user's.
[[nodiscard]] std::expected<Rehearsal, std::string> run_launch(const Job& launch, ledger::Role role);

// A bar for each GPU, the largest allocations, and the verdict.
[[nodiscard]] std::string rehearsal_text(const Rehearsal& rehearsal, Palette palette);
void write_rehearsal(JsonWriter& json, const Rehearsal& rehearsal);

}  // namespace loadproof::rehearse
