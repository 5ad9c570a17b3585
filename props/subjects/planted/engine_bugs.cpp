// Mistakes that any engine's rules could make. Each is planted in each engine, and leaves the others alone.
#include "core/text.hpp"
#include "engines/engine_report.hpp"
#include "engines/registry/registry.hpp"
#include "subjects/deployment.hpp"
#include "subjects/planted/planted.hpp"

namespace loadproof::subjects {
namespace {

using cases::Deployment;
using Mistake = Result<Deployed> (*)(Deployer&, const Deployment&, Surroundings);

template <void (*Edit)(Deployed&)>
Result<Deployed> after_planning(Deployer& deployer, const Deployment& deployment, Surroundings surroundings) {
    Deployed deployed = TRY(deployer.reference_plan(deployment, surroundings));
    Edit(deployed);
    return deployed;
}

std::string_view context_flag_of(const Deployment& deployment) {
    return deployment.engine == "vllm" ? "--max-model-len" : "--context";
}

void lose_a_layer(Deployed& deployed) {
    const auto& stacks = deployed.estimate->model->layers().stacks;
    const auto weights = std::ranges::find(deployed.plan.allocations, Purpose::weights, &Charge::purpose);
    if (stacks.empty() || weights == deployed.plan.allocations.end()) return;
    weights->bytes = weights->bytes.minus_or_zero(stacks.begin()->second.begin()->second.bytes());
}

void charge_by_the_byte(Deployed& deployed) {
    for (Charge& each : deployed.plan.allocations) each.charged_bytes = each.bytes;
}

void advise_untried(Deployed& deployed) {
    if (deployed.plan.verdict != Verdict::does_not_fit) return;
    deployed.plan.remedies.push_back({"shorter_context", fmt::format("{} 1024", context_flag_of(deployed.deployment))});
}

void admit_untried(Deployed& deployed) { deployed.plan.verdict = Verdict::fits; }

void forget_the_cache_type(Deployed& deployed) {
    deployed.flags = flags_without(deployed.flags, "-ctk -ctv --cache-type-k --cache-type-v --kv-cache-dtype");
}

void count_keys_alone(Deployed& deployed) {
    if (deployed.cache) deployed.cache->total_bytes = deployed.cache->total_bytes.divided_down(2);
}

Result<Deployed> wrap_the_context(Deployer& deployer, const Deployment& deployment, Surroundings surroundings) {
    const auto context = parse_digits(value_of("--context --max-model-len", deployment.flags).value_or(""));
    if (context <= 8192U) return deployer.reference_plan(deployment, surroundings);
    return deployer.reference_plan(
        with_flags(deployment, fmt::format("{}={}", context_flag_of(deployment), 1 + (*context % 8192))), surroundings);
}

Result<Deployed> stop_short(Deployer& deployer, const Deployment& deployment, Surroundings surroundings) {
    Deployed found = TRY(deployer.reference_plan(deployment, surroundings));
    if (!has_word("max -1", value_of("--context --max-model-len", deployment.flags).value_or("none")) ||
        found.context < 1024)
        return found;
    const std::string shorter = fmt::format("{}={}", context_flag_of(deployment), found.context - 512);
    Deployed chosen = TRY(deployer.reference_plan(with_flags(found.spelt_out(), shorter), surroundings));
    chosen.deployment = deployment;
    return chosen;
}

Result<Deployed> wrap_the_memory(Deployer& deployer, const Deployment& deployment, Surroundings /*surroundings*/) {
    return deployer.reference_plan(deployment, [](Machine& machine) {
        for (Device& device : machine.devices) {
            device.free = device.total = unchecked(device.total.value_or(0_B).count() % (32_GiB).count());
            if (device.card) device.card->memory = *device.total;
        }
    });
}

Result<Deployed> ignore_the_surroundings(Deployer& deployer, const Deployment& deployment,
                                         Surroundings /*surroundings*/) {
    return deployer.reference_plan(deployment, nullptr);
}

Result<Deployed> overlook_damage(Deployer& deployer, const Deployment& deployment, Surroundings surroundings) {
    static const Parts reference;
    Case whole = deployer.trial().example();
    whole.damage.reset();
    return Deployer(reference, whole).reference_plan(deployment, surroundings);
}

}  // namespace

std::vector<PlantedBug> planted_engine_bugs() {
    constexpr auto mistakes = std::to_array<std::tuple<std::string_view, std::string_view, Mistake>>({
        {"loses_a_layer", "leaves one layer's weights out", after_planning<lose_a_layer>},
        {"no_granules", "charges each allocation by the byte", after_planning<charge_by_the_byte>},
        {"context_wraps", "keeps the context in too few bits", wrap_the_context},
        {"stops_short", "ends its search for the longest context two steps early", stop_short},
        {"untried_remedy", "advises a shorter context without trying it", after_planning<advise_untried>},
        {"untried_yes", "admits whatever it has planned", after_planning<admit_untried>},
        {"forgets_a_flag", "leaves the cache's type out of the flags that it gives",
         after_planning<forget_the_cache_type>},
        {"memory_wraps", "keeps a GPU's memory in 35 bits", wrap_the_memory},
        {"keys_alone", "plans the cache's keys, and not its values", after_planning<count_keys_alone>},
        {"ignores_the_shell", "does not look at the shell's variables and limits", ignore_the_surroundings},
        {"overlooks_damage", "plans a damaged model as if it were whole", overlook_damage},
    });
    std::vector<PlantedBug> bugs;
    for (const EngineEntry& entry : all_engines()) {
        for (const auto& [name, words, mistake] : mistakes) {
            const auto deploy = [engine = entry.name, its_mistake = mistake](
                                    Deployer& deployer, const Deployment& deployment, Surroundings around) {
                return deployment.engine == engine ? its_mistake(deployer, deployment, around)
                                                   : deployer.reference_plan(deployment, around);
            };
            bugs.push_back({fmt::format("{}_{}", as_a_prefix(entry.name), name), words, {.deploy = deploy}});
        }
    }
    return bugs;
}

}  // namespace loadproof::subjects
