#include "laws/observed.hpp"

#include <numeric>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "case/whole_model.hpp"
#include "core/text.hpp"
#include "laws/compare.hpp"
#include "render/write_image.hpp"
#include "subjects/child.hpp"

namespace loadproof::laws {
namespace {

using cases::Observation;
using Numbers = std::vector<std::uint64_t>;

Numbers figure_in(const Observation& observed, std::string_view name) {
    const auto found = std::ranges::find(observed.figures, name, &Observation::Figure::name);
    return found == observed.figures.end() ? Numbers() : found->values;
}

Outcome is_within(std::string_view what, std::uint64_t bound, std::uint64_t taken) {
    return taken <= bound ? Outcome() : compare_count(fmt::format("{}_bytes", what), taken, bound);
}

// What the plan allocates in each of its pools.
Numbers planned_bytes_of(const Plan& plan) {
    Numbers sums(plan.pools.size());
    for (const Charge& each : plan.allocations)
        sums[static_cast<std::size_t>(&plan.pool_for(each.place) - plan.pools.data())] += each.bytes.count();
    return sums;
}

// Each exact allocation must be there to the byte, and what is left must be within its bound.
Outcome gpu_is_as_planned(const Observation& observed, const Plan& plan, std::size_t gpu, bool has_bounds) {
    const std::string name = name_of(on_device(gpu));
    Numbers left = figure_in(observed, name + "_allocations");
    std::map<Purpose, std::uint64_t> bounds;
    for (const Charge& each : plan.allocations) {
        if (each.place != on_device(gpu)) continue;
        bounds[each.purpose] += each.bytes.count();
        if (each.certainty != Certainty::exact) continue;
        const auto found = std::ranges::find(left, each.bytes.count());
        if (found == left.end())
            return fail(Fault::violation, "{}'s {} is {}, and it has only {}", name, each.name, each.bytes.count(),
                        fmt::join(left, ", "));
        left.erase(found);
    }
    if (!has_bounds) return {};
    TRY(is_within(name + "_compute", bounds[Purpose::compute], std::reduce(left.begin(), left.end())));
    TRY(is_within(name + "_scratch", bounds[Purpose::scratch], figure_in(observed, "pool_bytes").at(gpu)));
    return is_within(name + "_need", plan.pool_for(on_device(gpu)).need.count(),
                     figure_in(observed, "peak_bytes").at(gpu));
}

Outcome agrees_with_a_rehearsal(const Observation& observed, const Result<Deployed>& planned) {
    const Deployed deployed = TRY(answered(planned));
    const bool has_bounds = deployed.json().at("unproven").is_null();
    if (!observed.rejection.empty())
        return fail(has_bounds ? Fault::false_admission : Fault::no_answer, "llama.cpp did not serve it: {}",
                    observed.rejection);
    const Numbers judged = figure_in(observed, "planned_bytes");
    if (!has_bounds && !judged.empty()) return fail(Fault::false_denial, "its bound is no longer proven");
    for (std::size_t gpu = 0; gpu < figure_in(observed, "peak_bytes").size(); ++gpu)
        TRY(gpu_is_as_planned(observed, deployed.plan, gpu, has_bounds));
    if (!has_bounds) return {};
    // A bound may come closer to the engine, but never draw away from it again.
    const Numbers now = planned_bytes_of(deployed.plan);
    for (std::size_t at = 0; at < judged.size(); ++at)
        TRY(compare_count("planned_bytes", std::min(judged[at], now.at(at)), now.at(at)));
    return is_within("pinned", deployed.plan.pool_for(pinned_memory).need.count(),
                     figure_in(observed, "pinned_bytes").at(0));
}

// vLLM's figures have the names of the plan's. One that it rejects before it has weights has none.
Outcome agrees_with_vllm(const Observation& observed, const Result<Deployed>& deployed) {
    const bool starts = observed.rejection.empty();
    if (!deployed) {
        const Refusal& refusal = deployed.error();
        if (refusal.code != Code::unsupported || (starts && refusal.is_the_engines_own) ||
            !figure_in(observed, "planned_bytes").empty())
            return fail(Fault::false_refusal, "vLLM takes it, and it was refused: {}", refusal.message);
        return {};
    }
    if (observed.figures.empty()) return fail(Fault::fail_open, "vLLM rejects it: {}", observed.rejection);
    const nlohmann::json ours = deployed->json().at("vllm");
    for (const auto& [name, values] : observed.figures) {
        if (!ours.contains(name)) continue;
        const Numbers planned =
            ours[name].is_array() ? ours[name].get<Numbers>() : Numbers{ours[name].get<std::uint64_t>()};
        TRY(compare_count("the count of " + name, values.size(), planned.size()));
        for (std::size_t at = 0; at < values.size(); ++at) TRY(compare_count(name, values[at], planned[at]));
    }
    if (ours.at("starts") == starts && (starts || deployed->plan.verdict == Verdict::does_not_fit)) return {};
    return starts ? fail(Fault::false_denial, "vLLM starts")
                  : fail(Fault::false_admission, "vLLM does not start: {}", observed.rejection);
}

// A refusal has no command to rehearse, and the CPU would really compute what is left to it.
bool can_be_rehearsed(const Case& example) {
    // llama.cpp's graphs assume what published models have: each kind of layer, and compressed queries beside MTP.
    const std::optional<cases::Decoder>& it = example.decoder;
    if (it && it->blocks.size() - it->tail < std::max<std::uint64_t>(it->period.value_or(0), 4)) return false;
    if (it && it->mla && it->tail > 0 && cases::Widths::of(example).query_rank == 0) return false;
    const Parts reference;
    const Result<Deployed> deployed = Deployer(reference, example).plan(*example.deployment);
    if (!deployed) return false;
    const std::vector<std::string>& open = deployed->plan.open_questions;
    Tally of_the_cpu;
    for (const Charge& each : deployed->plan.allocations) {
        if (each.place.memory != Memory::device && each.purpose <= Purpose::cache) of_the_cpu += each.bytes;
    }
    const bool is_all_on_gpus =
        parse_digits(value_of("-ngl", deployed->flags).value()) > deployed->estimate->model->blocks().size();
    return (open.empty() || contains_any(open.front(), "architecture projector")) &&
           (is_all_on_gpus || of_the_cpu.bytes() < 2_GiB);
}

// Where vLLM's own default would not start, the plan has one that does. That is the launch to judge.
cases::Deployment as_judged(const cases::Deployment& asked, const Result<Deployed>& deployed) {
    if (!deployed) return asked;
    if (asked.engine != "vllm") return deployed->spelt_out();
    return with_flags(asked, "--max-num-seqs=" + value_of("--max-num-seqs", deployed->flags).value());
}

}  // namespace

Outcome agrees_with(const Observation& observed, const cases::Deployment& deployment,
                    const Result<Deployed>& deployed) {
    return deployment.engine == "vllm" ? agrees_with_vllm(observed, deployed)
                                       : agrees_with_a_rehearsal(observed, deployed);
}

std::vector<Law> launch_laws(const EngineEntry& engine, const Observe& observe, const Record& record) {
    Law law{.statement = "what is exact is what the real engine takes, and it takes no more than a bound",
            .recipe = deployments_on(engine),
            .asks_a_judge = true,
            .engine = engine.name,
            .group = as_a_prefix(engine.name)};
    law.recipe.is_rehearsed = true;
    law.recipe.size = Recipe::Size::writable;
    if (law.recipe.model_types.empty()) law.recipe.can_be_served = can_be_rehearsed;
    law.check = [observe, record](const Subject& subject, Case example) -> Outcome {
        Deployer deployer(subject.parts.value(), example);
        example.deployment = as_judged(*example.deployment, deployer.plan(*example.deployment));
        const Result<Deployed> deployed = deployer.plan(*example.deployment);
        const ScratchFolder folder;
        cases::write_image(deployer.trial().image(), folder.path());
        Observation observed =
            TRY(observe(*example.deployment, deployed, folder.path() / deployer.trial().image().folder));
        TRY(agrees_with(observed, *example.deployment, deployed));
        if (!record || !deployed) return {};
        if (deployed->json().value("unproven", nlohmann::json()).is_null())
            observed.figures.push_back({"planned_bytes", planned_bytes_of(deployed->plan)});
        const nlohmann::json named = deployed->json().at("engine");
        record(example, observed,
               fmt::format("{} {}", named.at("name").get<std::string>(), named.at("version").get<std::string>()));
        return {};
    };
    std::vector<Law> laws;
    for (const KnownArchitecture& known : engine.make()->architectures()) {
        law.recipe.architecture = law.recipe.model_types.empty() ? known.name : known.model_types.front();
        law.name = fmt::format("{}.launch.{}", law.group, law.recipe.architecture);
        laws.push_back(law);
    }
    return laws;
}

Observe observe_through(const std::string& program) {
    // A forked worker starts its own at its first question.
    const auto child = std::make_shared<std::unique_ptr<Child>>();
    return [program, child](const cases::Deployment& deployment, const Result<Deployed>& /*deployed*/,
                            const std::filesystem::path& folder) -> std::expected<Observation, Failure> {
        if (*child && !(*child)->is_ours()) std::ignore = child->release();
        if (!*child) *child = std::make_unique<Child>(std::vector{program}, Child::Input::lines);
        (*child)->send(
            nlohmann::json{{"path", folder}, {"flags", deployment.flags}, {"machine", deployment.machine}}.dump());
        nlohmann::json reply;
        const auto ended = (*child)->wait(std::chrono::minutes(3), [&reply](std::string_view line) {
            reply = nlohmann::json::parse(line, nullptr, false);
            return reply.is_object() && reply.contains("figures");
        });
        if (!ended || (*child)->has_stopped())
            return fail(Fault::no_answer, "{} gave no answer{}", program, std::exchange(*child, nullptr)->last_words());
        Observation observed{.rejection = reply.value("rejection", "")};
        for (const auto& [name, values] : reply["figures"].items())
            observed.figures.push_back({name, values.get<Numbers>()});
        return observed;
    };
}

}  // namespace loadproof::laws
