// The laws that hold one plan to another of the same model.
#include "laws/engine_laws.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "laws/compare.hpp"

namespace loadproof::laws {
namespace {

using cases::Deployment;

bool fits(const Result<Deployed>& deployed) { return deployed && deployed->plan.verdict == Verdict::fits; }

std::uint64_t number_for(std::string_view flag, const Deployed& deployed) {
    return parse_digits(value_of(flag, deployed.flags).value_or("")).value_or(0);
}

std::string context_of(std::uint64_t tokens, const Deployment& deployment) {
    return fmt::format("{}={}", deployment.engine == "vllm" ? "--max-model-len" : "--context", tokens);
}

// The rest of a law, for the launches that have a plan. An engine may reject one or have no rule for it, and
// shrinking may leave flags that do not go together.
template <Outcome (*Check)(Deployer&, const Deployed&)>
Outcome given_a_deployment(const Subject& subject, const Case& example) {
    Deployer deployer(subject.parts.value(), example);
    const Result<Deployed> deployed = deployer.plan(example.deployment.value());
    const bool has_no_plan = !deployed && has_word("unsupported ambiguous", name_of(deployed.error().code));
    if (has_no_plan || (!deployed && example.manifest() != nullptr)) return {};
    return Check(deployer, TRY(answered(deployed)));
}

// These come back as they were stated, under one of their names. Any other may be lowered, rounded or left out.
Outcome is_obeyed(const Deployment& asked, const Words& words) {
    constexpr std::string_view kept =
        "-ctk --cache-type-k,-ctv --cache-type-v,-np --parallel,--swa-full,--kv-unified,--cache-ram,--ctx-checkpoints,"
        "--spec-type,--pipeline-parallel-size,--data-parallel-size,--enable-expert-parallel,"
        "--tensor-parallel-size,--max-num-batched-tokens,--max-num-seqs,--kv-cache-dtype,--block-size,--enforce-eager,"
        "--no-enable-prefix-caching,--disable-hybrid-kv-cache-manager,--language-model-only,--attention-backend,"
        "--gpu-memory-utilization,--kv-cache-memory-bytes";
    for (const std::string_view names : split(kept, ',')) {
        const auto stated = value_of(names, asked.flags);
        const auto given = value_of(names, words);
        if (!stated || has_word("auto 0 1", *stated) ||
            (given && (given == stated || stated->empty() || stated->starts_with('-'))))
            continue;
        return fail(Fault::violation, "{} was {}, and its flags have {}", names, *stated, given.value_or("none"));
    }
    return {};
}

Outcome need_never_falls(Deployer& deployer, const Deployed& deployed) {
    if (deployed.context == 0) return {};
    const Deployment own = deployed.spelt_out();
    const Deployed shorter = TRY(answered(deployer.plan(with_flags(own, context_of(deployed.context, own)))));
    for (const std::uint64_t tokens : {deployed.context + 256, 2 * deployed.context}) {
        const Result<Deployed> longer = deployer.plan(with_flags(own, context_of(tokens, own)));
        if (!longer) continue;
        if (fits(longer) && shorter.plan.verdict == Verdict::does_not_fit)
            return fail(Fault::not_monotone, "{} tokens fit, and {} do not", tokens, deployed.context);
        if (longer->cache->total_bytes < shorter.cache->total_bytes)
            return fail(Fault::not_monotone, "{} tokens have a smaller cache than {}", tokens, deployed.context);
        for (const Purpose purpose :
             {Purpose::weights, Purpose::compute, Purpose::scratch, Purpose::checkpoints, Purpose::requests}) {
            if (longer->bytes_for(purpose) < shorter.bytes_for(purpose))
                return fail(Fault::not_monotone, "{} tokens take less {} than {}", tokens, name_of(purpose),
                            deployed.context);
        }
    }
    return {};
}

// For each choice that the launch leaves open, the flags that go one step past what the plan chose.
std::vector<std::string> steps_past_the_choices(const Deployed& deployed) {
    const Deployment& asked = deployed.deployment;
    const auto is_open = [&asked](const char* flag, bool by_default = false) {
        return has_word("auto max -1", value_of(flag, asked.flags).value_or(by_default ? "auto" : "stated"));
    };
    const std::uint64_t layers = number_for("-ngl", deployed);
    const std::uint64_t experts = number_for("--n-cpu-moe", deployed);
    std::string same_layers = fmt::format("--gpu-layers={}", layers);
    if (asked.engine == "banks") same_layers = "--experts=" + value_of("--experts", deployed.flags).value_or("auto");
    const std::string same_experts = asked.engine == "banks" ? "" : fmt::format("--n-cpu-moe={}", experts);

    std::vector<std::string> steps;
    const std::uint64_t sequences = number_for("-np --parallel", deployed);
    if (is_open("--context")) {
        const auto trained =
            deployed.estimate->model->checkpoint().metadata.count(deployed.estimate->architecture + ".context_length");
        const bool is_shared = asked.engine != "banks" && value_of("--kv-unified", deployed.flags);
        if (deployed.context + 256 <= trained.value_or(0).value_or(0) * (is_shared ? 1 : sequences))
            steps.push_back(fmt::format("{} {}", context_of(deployed.context + 256, asked), same_layers));
    } else if (is_open("--parallel")) {
        if (sequences < 256)
            steps.push_back(fmt::format("--parallel={} {} {}", sequences + 1, same_layers, same_experts));
    } else {
        const bool fits_itself = value_of("--fit", asked.flags).has_value();
        if (is_open("--gpu-layers", fits_itself) && layers <= deployed.estimate->model->blocks().size())
            steps.push_back(fmt::format("--gpu-layers={}", layers + 1));
        if (is_open("--n-cpu-moe", fits_itself) && experts > 0)
            steps.push_back(fmt::format("{} --n-cpu-moe={}", same_layers, experts - 1));
    }
    const std::uint64_t gpus = number_for("--tensor-parallel-size", deployed);
    const std::string length = context_of(deployed.context + (is_open("--max-model-len") ? 1 : 0), asked);
    if (is_open("--max-model-len") && deployed.context < number_for("--max-model-len", deployed) + 1)
        steps.push_back(fmt::format("{} --tensor-parallel-size={} --max-num-seqs={}", length, gpus,
                                    number_for("--max-num-seqs", deployed)));
    const std::uint64_t saved = number_for("--cache-ram", deployed);
    const std::uint64_t checkpoints = number_for("--ctx-checkpoints", deployed);
    const std::string own = separated(deployed.flags, " ");
    // In one pool, the page tables for all that the search might have pinned take some of the host's room.
    const bool saves_all_it_can = asked.engine == "llama.cpp" && !deployed.machine.is_unified;
    if (saves_all_it_can && is_open("--cache-ram", true) && saved < 8192)
        steps.push_back(fmt::format("{} --cache-ram={}", own, saved + 1));
    if (saves_all_it_can && is_open("--ctx-checkpoints", true) && checkpoints < 32)
        steps.push_back(fmt::format("{} --ctx-checkpoints={}", own, checkpoints + 1));
    if (is_open("--tensor-parallel-size") && gpus > 1)
        steps.push_back(fmt::format("{} --tensor-parallel-size={}", context_of(deployed.context, asked), gpus / 2));
    return steps;
}

Outcome chooses_the_most(Deployer& deployer, const Deployed& deployed) {
    const bool leaves_a_margin = value_of("--fit-target", deployed.deployment.flags).has_value();
    if (deployed.plan.verdict != Verdict::fits || leaves_a_margin) return {};
    for (const std::string& step : steps_past_the_choices(deployed)) {
        const bool is_whole = step.starts_with(deployed.flags.front() + ' ');
        if (fits(deployer.plan(with_flags(is_whole ? deployed.spelt_out() : deployed.deployment, step))))
            return fail(Fault::overcount, "it chose {}, but {} fits too", separated(deployed.flags, " "), step);
    }
    return {};
}

Outcome remedies_fit(Deployer& deployer, const Deployed& deployed) {
    const Deployment& asked = deployed.deployment;
    for (const Remedy& remedy : deployed.plan.remedies) {
        if (!fits(deployer.plan(with_flags(asked, remedy.flags))))
            return fail(Fault::violation, "it offered {}, which does not fit", remedy.flags);
    }
    if (deployed.plan.verdict != Verdict::does_not_fit || deployed.context <= 1024) return {};
    const std::string quantised =
        asked.engine == "vllm" ? "--kv-cache-dtype=fp8" : "--cache-type-k=q8_0 --cache-type-v=q8_0";
    for (const auto& [change, flags] :
         {std::pair("shorter_context", context_of(1024, asked)), {"quantised_cache", quantised}}) {
        if (value_of("--cache-type-k", asked.flags) ||
            std::ranges::count(deployed.plan.remedies, change, &Remedy::change) > 0)
            continue;
        if (fits(deployer.plan(with_flags(asked, flags))))
            return fail(Fault::violation, "{} fits, and it did not offer that", flags);
    }
    return {};
}

Outcome own_flags_give_the_same_plan(Deployer& deployer, const Deployed& deployed) {
    const Deployed again = TRY(answered(deployer.plan(deployed.spelt_out())));
    if (again.flags != deployed.flags)
        return fail(Fault::violation, "{} became {}", separated(deployed.flags, " "), separated(again.flags, " "));
    // A search leaves room for the page tables of all that its launch might have pinned.
    if (again.plan.verdict > deployed.plan.verdict)
        return fail(Fault::violation, "its own flags turned {} into {}", name_of(deployed.plan.verdict),
                    name_of(again.plan.verdict));
    for (const Purpose purpose : {Purpose::weights, Purpose::cache, Purpose::expert_slots, Purpose::staging,
                                  Purpose::compute, Purpose::scratch, Purpose::saved_prompts, Purpose::checkpoints}) {
        if (again.bytes_for(purpose) != deployed.bytes_for(purpose))
            return fail(Fault::violation, "its own flags give other {}", name_of(purpose));
    }
    if (!deployed.cache || again.cache->total_bytes == deployed.cache->total_bytes) return {};
    return fail(Fault::violation, "its own flags give another cache");
}

Outcome more_memory_does_no_worse(Deployer& deployer, const Deployed& deployed) {
    if (deployed.plan.verdict != Verdict::fits || !deployed.machine.free_on(0)) return {};
    Deployment roomier = deployed.spelt_out();
    std::vector<std::uint64_t> sizes;
    sizes.reserve(deployed.machine.devices.size());
    for (const Device& device : deployed.machine.devices) sizes.push_back(2 * device.total->count());
    roomier.machine.push_back(fmt::format("--device-memory={}", separated(sizes, ",")));
    // A share of a larger card is larger, and so is a default reserve, but neither a limit nor the host has grown.
    if (deployed.reserves.limit || deployed.machine.is_unified) return {};
    if (fits(deployer.plan(roomier))) return {};
    return fail(Fault::not_monotone, "it fits, but not with twice the memory");
}

Outcome surroundings_count(Deployer& deployer, const Deployed& deployed) {
    if (deployed.plan.verdict != Verdict::fits || !deployed.machine.has_device()) return {};
    const Deployment& asked = deployed.deployment;
    struct Change {
        std::string_view what;
        std::string_view engines;  // Those whose yes it must take away. It leaves the others' alone.
        Surroundings make;
    };
    // clang-format off
    const auto changes = std::to_array<Change>({
        {"an unrelated variable", "", [](Machine& it) { it.inherited.variables = {{"LLAMA_ARG_PORT", "1"}, {"VLLM_PORT", "1"}, {"LLAMA_ARG_CTX_SIZE", "1"}}; }},
        {"no visible GPU", "llama.cpp vllm", [](Machine& it) { it.inherited.variables["CUDA_VISIBLE_DEVICES"] = "-1"; }},
        {"LLAMA_ARG_OVERRIDE_TENSOR", "llama.cpp", [](Machine& it) { it.inherited.variables["LLAMA_ARG_OVERRIDE_TENSOR"] = "a=CPU"; }},
        {"VLLM_MLA_DISABLE", "vllm", [](Machine& it) { it.inherited.variables["VLLM_MLA_DISABLE"] = "1"; }},
        {"a config.ini", "llama.cpp", [](Machine& it) { it.inherited.read_file = [](const std::string&) { return SystemText("[*]\nop-offload = false\n"); }; }},
        {"a harmless config.ini", "", [](Machine& it) { it.inherited.read_file = [](const std::string&) { return SystemText("[*]\nkv-offload = true\n[other]\nlora = a\n"); }; }},
        {"a small ulimit -v", "banks llama.cpp vllm", [](Machine& it) { it.host.addresses = 64_GiB; it.is_host_stated = true; }},
    });
    // clang-format on
    for (const auto& [what, engines, make] : changes) {
        // A saved machine's GPUs are already those that its own shell showed.
        if (what == "no visible GPU" && !deployed.machine.is_described) continue;
        if (fits(deployer.plan(asked, make)) != has_word(engines, asked.engine)) continue;
        return fail(Fault::violation, "with {} it {}", what,
                    has_word(engines, asked.engine) ? "still fits" : "no longer fits");
    }
    return {};
}

// Where no rule applies, the weights alone may deny a launch, but never one that the rules admit.
Outcome weights_alone_agree(Deployer& /*deployer*/, const Deployed& deployed) {
    const Result<EnginePlan> bare =
        deployed.engine->plan_weights_alone(*deployed.estimate, deployed.machine, deployed.reserves, {});
    if (!bare) return {};
    if (bare->plan.verdict == Verdict::fits ||
        (bare->plan.verdict == Verdict::does_not_fit && deployed.plan.verdict == Verdict::fits))
        return fail(Fault::violation, "it is {}, and by its weights alone {}", name_of(deployed.plan.verdict),
                    name_of(bare->plan.verdict));
    return bare->command.empty() ? Outcome() : is_obeyed(deployed.deployment, bare->command);
}

Outcome obeys_its_flags(Deployer& deployer, const Deployed& deployed) {
    TRY(is_obeyed(deployed.deployment, deployed.flags));
    for (const std::string& word : deployed.deployment.flags) {
        if (!word.contains('=') || word.starts_with("--with")) continue;
        for (const char* value : {"=-7", "=1x!", "=99999999999999999999999"}) {
            const std::string wrong = word.substr(0, word.find('=')) + value;
            if (deployer.plan(with_flags(deployed.deployment, wrong)))
                return fail(Fault::fail_open, "it took {}", wrong);
        }
    }
    return {};
}

Outcome damage_is_refused(const Subject& subject, const Case& example) {
    const Result<Deployed> deployed = Deployer(subject.parts.value(), example).plan(example.deployment.value());
    const std::string code = deployed ? "" : std::string(name_of(deployed.error().code));
    return compare_answer({.refusal = std::string(example.damage->facts().refusal)}, {.refusal = code});
}

}  // namespace

Recipe deployments_on(const EngineEntry& engine) {
    Recipe recipe{.formats = {cases::Format::gguf},
                  .reads_headers = true,
                  .cache = Recipe::Cache::sized,
                  .whole = Recipe::Whole::only};
    recipe.manifests = Recipe::Manifests::all;
    recipe.engine = engine.name;
    recipe.takes_judged_only = true;
    if (!engine.needs_cuda) recipe.formats.push_back(cases::Format::safetensors);
    if (!engine.needs_cuda || engine.workloads().format == Format::gguf) return recipe;
    recipe.formats = {cases::Format::safetensors};
    for (const KnownArchitecture& known : engine.make()->architectures())
        recipe.model_types.emplace_back(known.model_types.front());
    return recipe;
}

std::vector<Law> engine_laws() {
    std::vector<Law> laws;
    for (const EngineEntry& engine : all_engines()) {
        const std::string prefix = as_a_prefix(engine.name);
        const auto add = [&](std::string_view name, const char* statement, auto check, std::string_view bug,
                             Fault fault) {
            laws.push_back({.name = fmt::format("{}.{}", prefix, name),
                            .statement = statement,
                            .recipe = deployments_on(engine),
                            .check = check,
                            .broken_by = {fmt::format("{}_{}", prefix, bug), fault},
                            .engine = engine.name,
                            .cost = 5});
        };
        using enum Fault;
        add("placed_once", "each layer's weights are placed, and only once",
            given_a_deployment<weights_are_placed_once>, "loses_a_layer", undercount);
        add("adds_up", "each pool needs its allocations in whole granules, and what fits has room",
            given_a_deployment<adds_up>, "no_granules", undercount);
        add("reports_agree", "the text and the JSON say what was planned", given_a_deployment<reports_agree>,
            "no_granules", violation);
        add("one_cache", "the plan, the estimate and the oracle have one cache", given_a_deployment<has_one_cache>,
            "keys_alone", undercount);
        add("longer_context", "need never falls as the context grows", given_a_deployment<need_never_falls>,
            "context_wraps", not_monotone);
        add("most_that_fits", "what a search chooses fits, and one step more does not",
            given_a_deployment<chooses_the_most>, "stops_short", overcount);
        add("would_fit", "each remedy fits, and the plain ones are offered", given_a_deployment<remedies_fit>,
            "untried_remedy", violation);
        add("own_flags", "a plan's own flags give the same plan", given_a_deployment<own_flags_give_the_same_plan>,
            "forgets_a_flag", violation);
        add("more_memory", "what fits also fits larger GPUs", given_a_deployment<more_memory_does_no_worse>,
            "memory_wraps", not_monotone);
        add("surroundings", "what the shell would change withholds a yes, and nothing else does",
            given_a_deployment<surroundings_count>, "ignores_the_shell", violation);
        add("obeys_flags", "a stated flag is kept, and a value that is none is refused",
            given_a_deployment<obeys_its_flags>, "forgets_a_flag", violation);
        if (engine.syntax != nullptr)
            add("pasted_back", "a plan's own command gives the same plan, and a change that it offers fits",
                given_a_deployment<pastes_back>, "loses_a_layer", violation);
        if (engine.needs_cuda)
            add("weights_alone", "the weights alone deny nothing that fits, and admit nothing",
                given_a_deployment<weights_alone_agree>, "untried_yes", violation);
        add("plans_no_damage", "a damaged model is refused with its code", damage_is_refused, "overlooks_damage",
            fail_open);
        Recipe& damaged = laws.back().recipe;
        damaged.health = Recipe::Health::damaged;
        damaged.manifests = Recipe::Manifests::none;
        damaged.takes_judged_only = false;
    }
    return laws;
}

}  // namespace loadproof::laws
