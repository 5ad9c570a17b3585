#include "rehearse/judges.hpp"

#include <numeric>

#include "core/text.hpp"
#include "rehearse/rehearsed_subject.hpp"

namespace loadproof::rehearse {
namespace {

using subjects::Deployed;
using Observed = std::expected<cases::Observation, subjects::Failure>;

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
    observed.figures.push_back({"host_bytes", {rehearsal.ending.host_need.value().count()}});
    return observed;
}

// An engine's log has several writers, so the line that says why it ended need not be the last.
std::string why_it_ended(const Rehearsal& rehearsal) {
    const std::vector<std::string_view> lines = split(rehearsal.ending.said.last_lines, '\n');
    const auto why =
        std::ranges::find_if(lines, [](std::string_view line) { return contains_any(line, "ASSERT error Error:"); });
    return fmt::format("{}: {}", rehearsal.reason, why == lines.end() ? "" : *why);
}

// The cards have no end to their memory, so that a plan which is denied shows its allocations too.
Observed ask_llama_server(Job job, const Deployed& deployed, const std::filesystem::path& folder) {
    job.command.insert(job.command.end(), deployed.command.begin() + 1, deployed.command.end());
    for (std::string& word : job.command) {
        if (std::ranges::count(deployed.estimate->files, word, &ModelFile::path) > 0) word = folder / word;
    }
    job.command.insert(job.command.end(), {"--no-warmup", "--threads", "1"});
    std::vector<ReservedCard> cards;
    for (const Device& device : deployed.machine.devices) cards.emplace_back(*device.card).card.memory = 4096_GiB;
    job.gpus = virtual_gpus(cards);
    job.host = Host{.free = 4096_GiB};
    std::vector<Peak> peaks(cards.size());
    job.observer = [&peaks](const ledger::Event& event) {
        peaks.at(is_on_the_host(event.block.kind) ? 0 : event.block.gpu).take(event);
    };

    const Rehearsal rehearsal = rehearse_or_give_up(job);
    // With no bound to hold, it is enough that it has loaded. Models of speech take no prompt of text.
    const bool has_loaded = !deployed.plan.open_questions.empty() && rehearsal.ending.context > 0;
    if (rehearsal.verdict == Verdict::fits || has_loaded) return observation_of(rehearsal, peaks);
    if (rehearsal.ending.kind == Ending::Kind::met_a_limit)
        return subjects::fail(subjects::Fault::no_answer, "{}", rehearsal.reason);
    return cases::Observation{.rejection = why_it_ended(rehearsal)};
}

// One card may stand for several.
std::vector<ledger::Gpu> gpus_of(const Deployed& deployed) {
    const Card card = deployed.machine.devices.front().card.value();
    return virtual_gpus(std::vector(subjects::gpus_in(deployed.plan), ReservedCard{card, cuda_reserve(card)}));
}

Observed ask_vllm(Job job, const Deployed& deployed) {
    job.command.insert(job.command.end(), {"serve", "{}", "--skip-tokenizer-init"});
    job.command.insert(job.command.end(), deployed.flags.begin(), deployed.flags.end());
    job.gpus = gpus_of(deployed);
    // Some kernels cannot be rehearsed, which says nothing of the next launch.
    const auto ran = run_launch(job, ledger::Role::decides);
    if (!ran) return subjects::fail(subjects::Fault::no_answer, "{}", ran.error());
    const Rehearsal& rehearsal = *ran;
    cases::Observation observed{{{"peak_bytes", {rehearsal.accounts.front().peak_charged.count()}}}};
    if (rehearsal.verdict == Verdict::out_of_memory) {
        observed.rejection = rehearsal.reason;
        return observed;
    }
    const VllmFigures said = rehearsal.ending.said.vllm.value_or(VllmFigures());
    if (rehearsal.verdict != Verdict::fits || !said.weights || !said.activations || !said.tokens)
        return subjects::fail(subjects::Fault::no_answer, "{}", why_it_ended(rehearsal));
    observed.figures.insert(observed.figures.end(), {{"weight_bytes", {said.weights->count()}},
                                                     {"activation_bytes", {said.activations->count()}},
                                                     {"tokens", {*said.tokens}}});
    return observed;
}

// Its banks are all that it registers. The context is short, since the CPU really works on an unpinned layer.
Observed ask_freetoken(Job job, const Deployed& deployed) {
    // Only its hybrid strategy leaves layers unpinned in a model of several types.
    const std::vector<BankLayer>& layers = deployed.estimate->banks->layers;
    const auto is_unlike = [&layers](const BankLayer& layer) { return layer.bytes != layers.front().bytes; };
    const char* strategy = std::ranges::any_of(layers, is_unlike) ? "hybrid" : "offload";
    job.command.insert(job.command.end(),
                       {"serve", "--model", "{}", "--moe-strategy", strategy, "--max-seq-len-override", "64"});
    if (const auto budget = subjects::value_of("--pin-budget", deployed.flags)) {
        job.command.insert(job.command.begin(),
                           {"env", fmt::format("FREETOKEN_PIN_BUDGET_GB={}", std::stod(*budget) / 0x1p30)});
        job.command.insert(job.command.end(), {"--moe-cpu-layers", "auto"});
    }
    job.gpus = gpus_of(deployed);
    std::vector<std::uint64_t> registered;
    job.observer = [&registered](const ledger::Event& event) {
        if (event.block.kind == ledger::Kind::registered && event.act == ledger::Event::Act::allocated)
            registered.push_back(event.block.bytes);
    };
    const Rehearsal rehearsal = rehearse_or_give_up(job);
    if (rehearsal.verdict != Verdict::fits)
        return subjects::fail(subjects::Fault::no_answer, "{}", why_it_ended(rehearsal));
    std::ranges::sort(registered);
    return cases::Observation{
        {{"registered_bytes", registered}, {"pageable_layers", rehearsal.ending.said.cpu_layers}}};
}

}  // namespace

subjects::Observe observe_by_rehearsal(subjects::Judge judge, const std::string& program, Limits limits) {
    return [=](const cases::Deployment& /*deployment*/, const Result<Deployed>& planned,
               const std::filesystem::path& folder) -> Observed {
        const Deployed deployed = TRY(subjects::answered(planned));
        const std::string& first = deployed.estimate->files.front().path;
        const subjects::ScratchFolder scratch;
        Job job{.command = {program},
                .twin = twin_of(first.ends_with(".gguf") ? folder / first : folder, scratch),
                .limits = limits};
        if (judge == subjects::Judge::llama_server) return ask_llama_server(std::move(job), deployed, folder);
        return (judge == subjects::Judge::vllm_serve ? ask_vllm : ask_freetoken)(std::move(job), deployed);
    };
}

}  // namespace loadproof::rehearse
