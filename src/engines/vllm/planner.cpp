#include "engines/vllm/planner.hpp"

#include <ranges>

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "engines/vllm/admission.hpp"
#include "engines/vllm/consistency.hpp"
#include "engines/vllm/flag_table.hpp"
#include "engines/weights_alone.hpp"
#include "plan/advice.hpp"
#include "plan/search.hpp"

namespace loadproof::vllm {
namespace {

// vLLM's sampler and graphs grow with its sequences, and its usual number is far more than a small cache can serve.
// So where that number is all that stands in the way, it is halved.
Result<ServePlan> with_sequences_that_fit(const ServedModel& model, const Machine& machine, EngineArgs launch) {
    constexpr std::uint64_t fewest_sequences = 32;
    ServePlan usual = TRY(admitted(model, machine, launch));
    if (launch.sequences || usual.verdict == Verdict::fits || usual.setup.sequences <= fewest_sequences) return usual;
    launch.sequences = fewest_sequences;
    Result<ServePlan> fewest = admitted(model, machine, launch);
    if (!is_admitted(fewest)) return usual;
    for (launch.sequences = usual.setup.sequences / 2; launch.sequences > fewest_sequences; *launch.sequences /= 2) {
        if (Result<ServePlan> fewer = admitted(model, machine, launch); is_admitted(fewer)) return fewer;
    }
    return fewest;
}

// A remedy is added to the printed command, which states the sequences.
std::string with_its_sequences(std::string flags, const ServePlan& remedied, const ServePlan& denied) {
    if (remedied.setup.sequences >= denied.setup.sequences || flags.contains("--max-num-seqs")) return flags;
    return fmt::format("{} --max-num-seqs {}", flags, remedied.setup.sequences);
}

// The search wants the whole context, which fewer sequences may make room for.
Result<ServePlan> with_the_whole_context(const ServedModel& model, const Machine& machine, EngineArgs launch) {
    Result<ServePlan> longest = with_sequences_that_fit(model, machine, launch);
    if (!longest || !launch.wants_longest || longest->length == longest->setup.length) return longest;
    launch.wants_longest = false;
    launch.length = longest->setup.length;
    Result<ServePlan> longer = with_sequences_that_fit(model, machine, launch);
    return is_admitted(longer) ? longer : longest;
}

// The longest length was found beside tables for the whole context. The command states a shorter one, whose smaller
// tables may leave vLLM a larger share.
void lengthen(ServePlan& plan, const ServedModel& model, const Machine& machine, EngineArgs launch) {
    if (plan.verdict != Verdict::fits || plan.leaves_the_length_open || plan.length == plan.setup.length) return;
    launch.wants_longest = false;
    launch.tensor_parallel = plan.setup.launch.tensor_parallel;
    launch.sequences = plan.setup.sequences;
    const auto longer_by = [&](std::uint64_t tokens) {
        launch.length = plan.length + tokens;
        return admitted(model, machine, launch);
    };
    if (is_admitted(longer_by(1))) plan = last_that_fits(plan.setup.length - plan.length, longer_by).value_or(plan);
}

// If none fits, the launch that comes closest: one that is undecided, or else that on the most GPUs.
Result<ServePlan> on_fewest_gpus(const ServedModel& model, const Machine& machine, EngineArgs launch) {
    Result<ServePlan> best = with_the_whole_context(model, machine, launch);
    const auto serves = [](const Result<ServePlan>& plan) {
        return is_admitted(plan) && (!plan->setup.launch.wants_longest || plan->length == plan->setup.length);
    };
    for (++launch.tensor_parallel; !serves(best) && launch.gpus() <= most_gpus; ++launch.tensor_parallel) {
        Result<ServePlan> wider = with_the_whole_context(model, machine, launch);
        if (!wider) continue;
        const bool is_better = !best || wider->verdict < best->verdict || best->verdict == Verdict::does_not_fit;
        if (is_better || serves(wider)) best = std::move(wider);
    }
    return best;
}

// Flags that the machine has too few GPUs for are no remedy, but they are worth knowing.
void add_more_gpus(std::vector<Remedy>& remedies, ServePlan& denied, const ServedModel& model, Machine machine,
                   EngineArgs launch) {
    const std::size_t there = stands_for_several(machine) ? most_gpus : machine.devices.size();
    machine.devices.resize(1);
    machine.is_described = true;
    machine.selection.clear();
    const std::uint64_t stages = launch.pipeline_parallel;
    for (; launch.gpus() <= most_gpus; ++launch.pipeline_parallel) {
        const Result<ServePlan> wider = on_fewest_gpus(model, machine, launch);
        if (!is_admitted(wider)) continue;
        std::string flags = fmt::format("--tensor-parallel-size {}", wider->setup.launch.tensor_parallel);
        if (launch.pipeline_parallel > stages)
            flags += fmt::format(" --pipeline-parallel-size {}", launch.pipeline_parallel);
        flags = with_its_sequences(std::move(flags), *wider, denied);
        const std::uint64_t gpus = wider->setup.launch.gpus();
        if (gpus > there) {
            denied.advice.push_back(
                fmt::format("it would fit on {} like the first, with {}", counted(gpus, "GPU"), flags));
        } else if (gpus > launch.gpus() || launch.pipeline_parallel > stages) {
            remedies.push_back({"more_gpus", flags});
        }
        return;
    }
}

// Each change that would fit by itself, or else two that do together. What the launch leaves to vLLM stays so.
std::vector<Remedy> remedies_for(ServePlan& denied, EngineArgs launch, const ServedModel& model,
                                 const Machine& machine) {
    std::vector<Remedy> remedies;
    launch.tensor_parallel = denied.setup.launch.tensor_parallel;
    const auto offer = [&](std::string_view change, std::string flags, const auto& edit) {
        EngineArgs changed = launch;
        edit(changed);
        const Result<ServePlan> remedied = with_sequences_that_fit(model, machine, changed);
        if (is_admitted(remedied))
            remedies.push_back({std::string(change), with_its_sequences(std::move(flags), *remedied, denied)});
    };
    add_more_gpus(remedies, denied, model, machine, launch);
    const std::size_t with_more_gpus = remedies.size();
    offer("quantised_cache", "--kv-cache-dtype fp8", [](EngineArgs& it) { it.cache_type = "fp8"; });
    if (denied.longest > 0 && !launch.wants_longest)
        offer("shorter_context", fmt::format("--max-model-len {}", denied.longest),
              [&](EngineArgs& it) { it.length = denied.longest; });
    if (launch.sequences) {
        EngineArgs unstated = launch;
        unstated.sequences.reset();
        const Result<ServePlan> by_itself = with_sequences_that_fit(model, machine, unstated);
        const std::uint64_t fewer = is_admitted(by_itself) ? by_itself->setup.sequences : denied.blocks;
        if (fewer > 0 && fewer < launch.sequences)
            offer("fewer_sequences", fmt::format("--max-num-seqs {}", fewer),
                  [fewer](EngineArgs& it) { it.sequences = fewer; });
    }
    offer("eager", "--enforce-eager", [](EngineArgs& it) { it.is_eager = true; });
    if (launch.is_utilization_stated && denied.free_share < launch.utilization)
        offer("lower_utilization", fmt::format("--gpu-memory-utilization {}", denied.free_share),
              [&](EngineArgs& it) { it.utilization = denied.free_share; });
    if (launch.cache_budget) {
        EngineArgs unstated = launch;
        unstated.cache_budget.reset();
        const Result<ServePlan> by_itself = with_sequences_that_fit(model, machine, unstated);
        const Bytes size = std::max(denied.safe_budget, is_admitted(by_itself) ? by_itself->safe_budget : 0_B);
        const std::size_t before = remedies.size();
        offer("other_cache_size", fmt::format("--kv-cache-memory-bytes {}", size.count()),
              [size](EngineArgs& it) { it.cache_budget = size; });
        // vLLM's own size may fit only beside the fewer sequences that it was found with.
        if (remedies.size() == before && is_admitted(by_itself))
            offer("other_cache_size", fmt::format("--kv-cache-memory-bytes {}", by_itself->safe_budget.count()),
                  [&by_itself](EngineArgs& it) {
                      it.cache_budget = by_itself->safe_budget;
                      it.sequences = by_itself->setup.sequences;
                  });
    }
    if (remedies.size() > with_more_gpus) return remedies;

    // Graphs may take all that the weights leave, so that no length fits beside them.
    launch.is_eager = true;
    const std::uint64_t longest = admitted(model, machine, launch).value_or(ServePlan()).longest;
    if (longest > 0 && !launch.wants_longest)
        offer("eager_and_shorter_context", fmt::format("--enforce-eager --max-model-len {}", longest),
              [longest](EngineArgs& it) { it.length = longest; });
    return remedies;
}

// vLLM fetches only the root of a repository by itself. Anything else that is remote has to be downloaded first.
bool must_be_downloaded(const std::string& remote) {
    return !remote.empty() && (!remote.starts_with("hf:") || std::ranges::count(remote, '/') != 1);
}

std::vector<std::string> command_on(const EngineArgs& launch, const Estimate& estimate) {
    const std::string& folder = estimate.local_folder;
    if (estimate.remote_folder.empty())
        return command_for(launch, folder.empty() || folder.starts_with('-') ? "./" + folder : folder);
    if (must_be_downloaded(estimate.remote_folder)) return command_for(launch, "./model");
    std::vector<std::string> command = command_for(launch, estimate.remote_folder.substr(3));
    command.insert(command.end(), {"--revision", estimate.revision});
    return command;
}

void add_command(ServePlan& plan, const Estimate& estimate, const Machine& machine) {
    EngineArgs launch = plan.setup.launch;
    if (!plan.leaves_the_length_open) launch.length = plan.length;
    launch.batched_tokens = plan.setup.batched_tokens;
    launch.sequences = plan.setup.sequences;
    plan.invocation.command = command_on(launch, estimate);
    if (plan.verdict == Verdict::undecided) plan.rehearsal = command_for(launch, "{}");
    plan.invocation.variables = machine.selection;
    if (launch.pasted) plan.invocation.command = command_for(launch, "{}");
    if (must_be_downloaded(estimate.remote_folder) && !launch.pasted)
        plan.advice.push_back(
            fmt::format("vLLM cannot fetch {} by itself; download it to ./model first", estimate.remote_folder));
}

void mind_the_machine(ServePlan& plan, const Machine& machine) {
    const std::uint64_t gpus = plan.setup.launch.gpus();
    if (std::string hidden = why_gpus_are_hidden(machine, gpus); !hidden.empty()) plan.leave_open(std::move(hidden));
    for (const std::string& name : machine.inherited.variables | std::views::keys) {
        if (has_word(variables_that_bear_on_memory, name) && !plan.setup.launch.pasted)
            plan.leave_open(fmt::format("vLLM would also obey {}, and that is not counted", name));
    }
    if (!plan.is_host_judged) return;
    mind_the_address_limit(plan, machine);
    if (machine.is_unified && !machine.host.free)
        plan.leave_open("the host's memory is unknown, so state it with --host-memory");
    if (machine.host.system == System::wsl && !machine.is_described &&
        plan.host.token_tables > plan.allowances.late.high)
        plan.leave_open(
            fmt::format("under WSL vLLM may keep its {} of token tables on the GPU; fewer --max-num-seqs shrink them",
                        in_binary_units(plan.host.token_tables)));

    // The ranks' MessageQueue has 10 chunks of 24 MiB, and check_shm_free_space wants them free.
    constexpr Bytes queue = 241_MiB;
    if (gpus == 1 || machine.host.shared_memory.value_or(queue) >= queue) return;
    plan.rehearsal.clear();
    plan.verdict = Verdict::does_not_fit;
    plan.reason =
        fmt::format("on several GPUs vLLM needs {} of /dev/shm, which has {} free; in Docker, give --shm-size",
                    in_binary_units(queue), in_binary_units(*machine.host.shared_memory));
}

// Empty for a checkpoint that is not quantised.
std::string method_of(const Checkpoint& checkpoint) {
    const ModelConfig* config = checkpoint.usable_config();
    return config == nullptr ? "" : lower_case(config->text("quantization_config/quant_method"));
}

// override_quantization_method takes each of these names for the same kernels. Any other method is not proven.
Result<void> check_the_stated_method(const Checkpoint& checkpoint, const Geometry& geometry,
                                     const std::string& stated) {
    const std::string own = method_of(checkpoint);
    const bool has_other_names = has_word("awq gptq", own);
    if (stated.empty() || stated == own ||
        (has_other_names && has_word(fmt::format("{0}_marlin auto_{0} marlin", own), stated)))
        return {};
    return unproven(geometry.path, fmt::format("--quantization {} with this checkpoint", excerpt(stated)));
}

}  // namespace

Result<ServedModel> served_model_of(const Estimate& estimate, const EngineArgs& launch) {
    if (!estimate.model) return refuse(Code::unsupported, "", "vLLM loads a checkpoint, and this is a layer table");
    if (!estimate.companions.empty()) return unproven(estimate.companions.front().path, "a second model");
    ServedModel model = TRY(served_model_of(estimate.model->checkpoint()));
    TRY(check_the_stated_method(estimate.model->checkpoint(), model.geometry, launch.quantization));
    if (launch.dtype == "auto") return model;
    Geometry& geometry = model.geometry;
    geometry.is_in_f16 = launch.dtype == "float16";
    if (geometry.is_in_f16 && !geometry.can_run_in_f16())
        return rejected(geometry, "this architecture overflows in float16");
    TRY(check_against_the_config(model));
    return model;
}

Result<Cache> cache_of_a_request(const Geometry& geometry, const Setup& setup) {
    const PagedCache paged = TRY(PagedCache::of(geometry, setup));
    Tally block;
    for (std::size_t stage = 0; stage < setup.stages.size(); ++stage)
        block += paged.block_on(stage) * setup.launch.tensor_parallel;
    Cache cache{.rule = vllm_identity.name,
                .summary = fmt::format("for one request of {}, as in vLLM {}", counted(setup.length, "token"),
                                       vllm_identity.version)};
    cache.total_bytes = TRY(exact(block * paged.blocks_for(setup.length), geometry.path, "a request's cache"));
    cache.state_bytes = (block * paged.state_blocks()).bytes().value();
    cache.kv_bytes = cache.total_bytes.minus_or_zero(cache.state_bytes);
    return cache;
}

Result<ServePlan> plan_launch(const Estimate& estimate, const Machine& machine, EngineArgs launch) {
    const ServedModel model = TRY(served_model_of(estimate, launch));
    // A pasted command runs with vLLM's usual number, so a plan may not lower it.
    if (launch.pasted)
        launch.sequences = TRY(setup_for(model.geometry, launch, machine.devices.front().card.value())).sequences;
    ServePlan plan = TRY(launch.searches_for_gpus ? on_fewest_gpus(model, machine, launch)
                                                  : with_sequences_that_fit(model, machine, launch));
    if (launch.wants_longest && !launch.pasted) lengthen(plan, model, machine, launch);
    Setup as_started = plan.setup;
    as_started.length = plan.length;
    plan.cache = TRY(cache_of_a_request(model.geometry, as_started));
    add_command(plan, estimate, machine);
    if (plan.verdict != Verdict::fits) plan.remedies = remedies_for(plan, launch, model, machine);
    mind_the_machine(plan, machine);
    if (launch.pasted) {
        const Words spelt_out(plan.invocation.command.begin() + 3, plan.invocation.command.end());
        mind_the_pasted(*launch.pasted, spelt_out, Bearing::adds, plan, plan.invocation);
    }
    if (model.stored_head > 0_B)
        plan.warnings.push_back({"stored_head",
                                 "the config ties the head, but one is stored too. vLLM keeps it unless "
                                 "it equals the embedding, so the high end counts it"});
    if (plan.setup.launch.sequences != launch.sequences && plan.verdict != Verdict::does_not_fit)
        plan.advice.push_back(fmt::format("vLLM's usual number of sequences may need more room, so the command has {}",
                                          plan.setup.sequences));
    if (plan.setup.launch.utilization < launch.utilization)
        plan.advice.push_back(fmt::format("vLLM's usual {} of a GPU may not be free, so the command has {}",
                                          launch.utilization, plan.setup.launch.utilization));
    if (!launch.cache_budget) {
        const std::string size = plan.verdict == Verdict::fits ? fmt::format(" {}", plan.safe_budget.count()) : "";
        plan.advice.push_back(fmt::format(
            "vLLM gives the cache what is left when it starts; --kv-cache-memory-bytes{} makes it exact", size));
    }

    // vLLM casts every float to 16 bits, whatever the config says.
    std::vector<Doubt> accepted = launch.accepted;
    accepted.push_back(Doubt::widened_at_load);
    raise_doubts(plan, estimate.warnings, accepted);
    return plan;
}

Result<EnginePlan> plan_of_the_weights(const Estimate& estimate, const Machine& machine, const EngineArgs& launch,
                                       std::string why) {
    const std::size_t there = stands_for_several(machine) ? most_gpus : machine.devices.size();
    const Checkpoint& checkpoint = estimate.model->checkpoint();

    // Copies of a model share only its experts, and vLLM keeps to its share of each GPU unless the cache is stated.
    const std::uint64_t copies = estimate.banks_status == BanksStatus::dense ? launch.data_parallel : 1;
    const Bytes weights = TRY(exact(least_weights_in(checkpoint) * copies, "", "the weights"));
    std::vector<ReservedCard> gpus = reserved_cards(machine, launch.reserves);
    for (ReservedCard& gpu : gpus) {
        const auto share =
            static_cast<std::uint64_t>(static_cast<double>(gpu.card.memory.count()) * launch.utilization);
        // In one pool the reserve comes off the host's free memory, of which the rest of the share is no part.
        if (!launch.cache_budget && !machine.is_unified)
            gpu.reserve = std::max(gpu.reserve, gpu.card.memory.minus_or_zero(Bytes::of(share).value()));
    }

    // With -tp auto, the fewest that could hold the weights.
    EngineArgs chosen = launch;
    const auto is_short = [&] { return (gpus.front().room() * chosen.gpus()).bytes().value_or(weights) < weights; };
    while (launch.searches_for_gpus && is_short() && 2 * chosen.gpus() <= there) chosen.tensor_parallel *= 2;
    if (chosen.gpus() > there)
        return as_the_engines_own(refuse_and_advise(
            Code::unsupported, "", fmt::format("the launch needs {}, and has {}", counted(chosen.gpus(), "GPU"), there),
            "Change its flags or its GPUs."));
    gpus.resize(chosen.gpus(), ReservedCard(gpus.front()));
    WeightsAlone alone{
        vllm_identity, std::move(why), weights, false, command_on(chosen, estimate), command_for(chosen, "{}"), gpus};
    alone.spelt_out.assign(alone.rehearsal.begin() + 3, alone.rehearsal.end());
    alone.pasted = launch.pasted ? &*launch.pasted : nullptr;
    if (!launch.quantization.empty() && method_of(checkpoint).empty()) {
        // vLLM then quantises as it loads, and to no fewer than four bits.
        alone.weights = weights.divided_down(4);
        alone.unplanned.push_back({"--quantization", Bearing::rearranges, "no rule covers --quantization"});
    }
    return plan_of(alone, estimate, machine);
}

}  // namespace loadproof::vllm
