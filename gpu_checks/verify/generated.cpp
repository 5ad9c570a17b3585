#include "verify/generated.hpp"

#include "runner/generation.hpp"
#include "subjects/trial.hpp"

namespace loadproof::gpu {
namespace {

using cases::Case;

cases::GgufModel& gguf_in(Case& example) { return std::get<cases::GgufModel>(example.model); }

std::optional<std::uint64_t> count_of(std::optional<Bytes> bytes) {
    return bytes ? std::optional(bytes->count()) : std::nullopt;
}

Result<BankPlan> reference_plan(const Case& example, const Machine& machine) {
    const subjects::Parts reference;
    return plan_launch(TRY(subjects::Trial(reference, example).estimate()), machine,
                       subjects::bank_launch_for(*example.launch));
}

// A small model with its experts in host banks, and the launch's own choices kept where they do not describe a machine.
Case small_case(std::uint64_t seed, std::uint64_t index, const Machine& machine, const VerifySetup& setup) {
    const laws::Law plans{.name = "verify",
                          .recipe = {.formats = {cases::Format::gguf},
                                     .size = cases::Recipe::Size::loadable,
                                     .has_banks = true,
                                     .has_launch = true,
                                     .cache = cases::Recipe::Cache::sometimes}};
    Case example = runner::generate_case(plans, seed, index).example;
    example.on_disk = false;

    Bytes most_pinned = std::min(setup.launch.reserves.pin_budget.value_or(64_MiB), 64_MiB);
    if (setup.backend == BackendKind::host) most_pinned = std::min(most_pinned, lock_limit());
    const cases::Launch drawn = *example.launch;
    example.launch = {.device_memory = count_of(machine.free_on(0)),
                      .host_memory = count_of(machine.host.free),
                      .reserve = device_reserve(machine.devices.at(0), machine, setup.launch.reserves).count(),
                      .host_reserve = count_of(setup.launch.reserves.host),
                      .limit = count_of(setup.launch.reserves.limit),
                      .pin_budget = std::min(drawn.pin_budget.value_or(UINT64_MAX), most_pinned.count()),
                      .experts = cases::Experts::host,
                      .slots = std::max<std::uint64_t>(drawn.slots.value_or(1), 1),
                      .staging_slots = drawn.staging_slots,
                      .unified = machine.is_unified,
                      .page = machine.host.page.count()};
    if (const auto plan = reference_plan(example, machine); plan && plan->pool_for(pinned_memory).shortfall() > 0_B)
        example.launch->staging_slots = 0;
    return example;
}

// Adds weights until no whole granule of the device's room is left.
Result<void> fill_the_device(Case& example, const Machine& machine) {
    gguf_in(example).dense_bytes = 1;  // Its entry lengthens the header.
    const BankPlan plan = TRY(reference_plan(example, machine));
    const Pool& pool = plan.pool_for(bank_device);
    const std::uint64_t granule = machine.devices.at(0).granule.count();
    const std::uint64_t spare = pool.room.bytes.value_or(0_B).minus_or_zero(pool.need).count() / granule * granule;
    const Charge& weights = *std::ranges::find(plan.allocations, Purpose::weights, &Charge::purpose);
    const std::uint64_t added = spare + weights.charged_bytes.minus_or_zero(weights.bytes).count();
    gguf_in(example).dense_bytes += added / gguf_in(example).alignment * gguf_in(example).alignment;
    return {};
}

// Takes as many experts as the host has room for, each about a 256th of it over all layers.
Result<void> fill_the_host(Case& example, Machine machine, const Verifier& verifier, const VerifySetup& setup) {
    const Bytes room =
        room_in(pageable_memory, machine, subjects::bank_launch_for(*example.launch).reserves).bytes.value_or(0_B);
    constexpr std::uint64_t layers = 16;
    constexpr std::uint64_t bytes_per_hidden = 576;  // At a width of 256, with Q4_K gate and up and Q6_K down, roughly.

    constexpr std::uint64_t block = 256;  // Of those two types.
    const std::uint64_t hidden = room.count() / 256 / (layers * bytes_per_hidden);
    cases::Geometry geometry{
        .hidden = block * std::clamp<std::uint64_t>(hidden / block, 1, 2048), .intermediate = block, .experts = 1};
    for (std::uint64_t i = 0; i < layers; ++i)
        geometry.layers.push_back({.gate = "Q4_K", .up = "Q4_K", .down = i % 3 == 0 ? "Q6_K" : "Q4_K"});
    example.model = cases::GgufModel{.geometry = geometry};
    example.request = {};
    example.decoder.reset();
    example.launch->slots = 1;
    example.launch->staging_slots = 0;
    const Bytes most_pinned = setup.backend == BackendKind::host ? lock_limit() : room;
    example.launch->pin_budget =
        std::min({setup.launch.reserves.pin_budget.value_or(room.divided_down(2)), most_pinned, room}).count();
    // Less is held back for pinning, now that the budget is known.
    machine = verifier.machine_within(setup.stated, subjects::bank_launch_for(*example.launch).reserves);
    example.launch->host_memory = count_of(machine.host.free);

    std::uint64_t& experts = gguf_in(example).geometry.experts;
    for (std::uint64_t step = 2048; step > 0; step /= 2) {
        experts += step;
        const BankPlan plan = TRY(reference_plan(example, machine));
        if (plan.pool_for(pageable_memory).shortfall() > 0_B ||
            (setup.backend == BackendKind::cuda && plan.verdict != Verdict::fits)) {
            experts -= step;
        }
    }
    return {};
}

Result<VerifiedCase> verify_on(Verifier&& verifier, const Case& example, const Machine& stated,
                               const BankLaunch& launch, const VerifySetup& setup) {
    const subjects::Trial trial(setup.parts, example);
    VerifiedCase verified{.example = example, .edge = "none"};
    verified.estimate = TRY(trial.estimate());

    verified.verification =
        TRY(std::move(verifier).verify(trial.source(), verified.estimate, stated, launch, setup.parts, setup.show));
    return verified;
}

}  // namespace

Result<VerifiedCase> verify_case(const Case& example, const VerifySetup& setup) {
    Machine stated = example.launch ? subjects::machine_for(*example.launch) : setup.stated;
    if (stated.has_device() && setup.stated.free_on(0)) stated.devices = setup.stated.devices;
    if (setup.stated.host.free) stated.host.free = setup.stated.host.free;
    const BackendKind backend = stated.has_device() ? setup.backend : BackendKind::host;
    return verify_on(Verifier(backend, setup.device_number), example, stated, setup.launch, setup);
}

Result<VerifiedCase> verify_generated(std::uint64_t seed, std::uint64_t index, const VerifySetup& setup) {
    Verifier verifier(setup.backend, setup.device_number);
    const Machine machine = verifier.machine_within(setup.stated, setup.launch.reserves);
    Case example = small_case(seed, index, machine, setup);

    // Filling the device takes moments, so every third plan does. Filling the host takes a minute, so the fifth plan
    // does, which even a short run reaches, and then every fiftieth.
    std::string_view edge = "none";
    if (index % 50 == 4) {
        edge = "host";
        TRY(fill_the_host(example, machine, verifier, setup));
    } else if (index % 3 == 1 && setup.backend == BackendKind::cuda) {
        edge = "device";
        TRY(fill_the_device(example, machine));
    }
    VerifiedCase verified =
        TRY(verify_on(std::move(verifier), example, setup.stated, subjects::bank_launch_for(*example.launch), setup));
    verified.edge = edge;
    return verified;
}

}  // namespace loadproof::gpu
