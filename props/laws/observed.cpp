#include "laws/observed.hpp"

#include <numeric>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "laws/compare.hpp"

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
                        separated(left, ", "));
        left.erase(found);
    }
    if (!has_bounds) return {};
    TRY(is_within(name + "_compute", bounds[Purpose::compute], std::reduce(left.begin(), left.end())));
    TRY(is_within(name + "_scratch", bounds[Purpose::scratch], figure_in(observed, "pool_bytes").at(gpu)));
    return is_within(name + "_need", plan.pool_for(on_device(gpu)).need.count(),
                     figure_in(observed, "peak_bytes").at(gpu));
}

// Other estimators are held to this floor, so no launch may go below it.
Outcome takes_the_least_working_memory(const Observation& observed, const Deployed& deployed) {
    std::uint64_t working = 0;
    for (std::size_t gpu = 0; gpu < figure_in(observed, "peak_bytes").size(); ++gpu) {
        const Numbers allocations = figure_in(observed, name_of(on_device(gpu)) + "_allocations");
        working += std::reduce(allocations.begin(), allocations.end());
    }
    for (const Charge& each : deployed.plan.allocations) {
        if (each.place.memory == Memory::device && each.certainty == Certainty::exact) working -= each.bytes.count();
    }
    const std::uint64_t least = deployed.json().at("least_working_bytes");
    return compare_count("least_working_bytes", std::min(working, least), least);
}

// The program's own memory is the reserve's to hold, and is far less. The meter also counts the table of ggml's
// scheduler, which is hardly touched. That has 20 KiB for each node, and graph_nodes_per_tensor is at most 32 but for
// a few architectures.
Outcome host_is_as_planned(const Observation& observed, const Deployed& deployed) {
    const std::uint64_t nodes = has_word("glm5-next kimi-k3 kimi-k31", deployed.estimate->architecture) ? 64 : 32;
    std::uint64_t of_the_program = (256_MiB).count();
    for (const auto& shard : deployed.estimate->model->checkpoint().shards)
        of_the_program += shard.tensors.size() * nodes * (20_KiB).count();
    // A rehearsal has the server save its context and its chats, and no more.
    const std::uint64_t saved = deployed.bytes_for(Purpose::saved_prompts).count();
    const std::uint64_t used =
        3 * (deployed.bytes_for(Purpose::cache).count() + deployed.bytes_for(Purpose::checkpoints).count());
    const std::uint64_t planned =
        deployed.plan.pool_for(pageable_memory).need.count() + of_the_program - (saved - std::min(saved, used));
    for (const std::uint64_t need : figure_in(observed, "host_bytes")) TRY(is_within("host", planned, need));
    return {};
}

Outcome agrees_with_llama_server(const Observation& observed, const Result<Deployed>& planned) {
    const Deployed deployed = TRY(answered(planned));
    const bool has_bounds = deployed.json().at("unproven").is_null();
    if (!observed.rejection.empty())
        return fail(has_bounds ? Fault::false_admission : Fault::no_answer, "llama.cpp did not serve it: {}",
                    observed.rejection);
    const Numbers judged = figure_in(observed, "planned_bytes");
    if (!has_bounds && !judged.empty()) return fail(Fault::false_denial, "its bound is no longer proven");
    for (std::size_t gpu = 0; gpu < figure_in(observed, "peak_bytes").size(); ++gpu)
        TRY(gpu_is_as_planned(observed, deployed.plan, gpu, has_bounds));
    TRY(takes_the_least_working_memory(observed, deployed));
    if (!has_bounds) return {};
    // A bound may come closer to the engine, but never draw away from it again.
    const Numbers now = planned_bytes_of(deployed.plan);
    for (std::size_t at = 0; at < judged.size(); ++at)
        TRY(compare_count("planned_bytes", std::min(judged[at], now.at(at)), now.at(at)));
    TRY(host_is_as_planned(observed, deployed));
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

Outcome is_between(std::string_view what, std::uint64_t low, std::uint64_t high, std::uint64_t seen) {
    return compare_count(what, seen, std::clamp(seen, low, std::max(low, high)));
}

// vLLM logs hundredths of a GiB, and counts the weights as torch has rounded them up.
Outcome agrees_with_vllm_serve(const Observation& observed, const Result<Deployed>& planned) {
    const Deployed deployed = TRY(answered(planned));
    const Verdict verdict = deployed.plan.verdict;
    if (!observed.rejection.empty())
        return verdict == Verdict::fits ? fail(Fault::false_admission, "{}", observed.rejection) : Outcome();
    if (verdict == Verdict::does_not_fit) return fail(Fault::false_denial, "vLLM serves it");

    constexpr std::uint64_t printed = (11_MiB).count();
    const nlohmann::json ours = deployed.json().at("vllm");
    const std::uint64_t weights = ours.at("stage_weight_bytes").at(0);
    TRY(is_between("weight_bytes", weights - std::min(weights, printed), weights + (weights / 100) + (8 * printed),
                   figure_in(observed, "weight_bytes").at(0)));
    const nlohmann::json& activations = ours.at("allowances").at(0);
    const std::uint64_t low = activations.at("low_bytes");
    TRY(is_between("activation_bytes", low - std::min(low, printed), activations.at("high_bytes"),
                   figure_in(observed, "activation_bytes").at(0)));
    return is_between("tokens", ours.at("tokens"), ours.at("tokens_at_most"), figure_in(observed, "tokens").at(0));
}

// FreeToken takes each layer to be of the mean size, so where they are unlike it may leave others unpinned than we do.
// Its banks are held to the plan's even then, and so is the plan to its budget.
Outcome agrees_with_freetoken(const Observation& observed, const Result<Deployed>& planned) {
    const Deployed deployed = TRY(answered(planned));
    const HostBanks& banks = deployed.host_banks.value();
    std::map<std::uint64_t, Numbers> layers;
    for (const Charge& each : deployed.plan.allocations) {
        if (!each.name.starts_with("blk.")) continue;
        const Bytes pages = round_up(each.bytes, deployed.machine.host.page).bytes().value();
        layers[std::stoull(each.name.substr(4))].push_back(pages.count());
    }

    // FreeToken numbers only the layers that have experts.
    const Numbers unpinned = figure_in(observed, "pageable_layers");
    Numbers pageable;
    Numbers registered;
    for (std::uint64_t number = 0; const auto& [block, sizes] : layers) {
        const bool is_pinned = std::ranges::count(unpinned, number++) == 0;
        if (is_pinned) registered.insert(registered.end(), sizes.begin(), sizes.end());
        if (!is_pinned) pageable.push_back(block);
    }
    std::ranges::sort(registered);
    const Numbers seen = figure_in(observed, "registered_bytes");
    TRY(compare_count("registrations", seen.size(), registered.size()));
    for (std::size_t at = 0; at < seen.size(); ++at) TRY(compare_count("a bank's bytes", seen[at], registered[at]));

    if (pageable == banks.pageable_layers) {
        TRY(compare_count("registrations", seen.size(), banks.registrations));
        return compare_count("pinned_bytes", std::reduce(seen.begin(), seen.end()), banks.pinned_bytes.count());
    }
    const auto is_unlike = [&layers](const auto& layer) { return layer.second != layers.begin()->second; };
    const std::optional<Bytes> budget = deployed.plan.pool_for(pinned_memory).room.bytes;
    if (std::ranges::any_of(layers, is_unlike) && banks.pinned_bytes <= budget) return {};
    return fail(Fault::violation, "FreeToken leaves layers [{}] unpinned, and the plan [{}]", separated(pageable, ", "),
                separated(banks.pageable_layers, ", "));
}

}  // namespace

Numbers planned_bytes_of(const Plan& plan) {
    Numbers sums(plan.pools.size());
    for (const Charge& each : plan.allocations)
        sums[static_cast<std::size_t>(&plan.pool_for(each.place) - plan.pools.data())] += each.bytes.count();
    return sums;
}

Outcome agrees_with(const Observation& observed, const cases::Deployment& deployment,
                    const Result<Deployed>& deployed) {
    if (deployment.engine == "banks") return agrees_with_freetoken(observed, deployed);
    if (deployment.engine != "vllm") return agrees_with_llama_server(observed, deployed);
    const bool was_rehearsed = !figure_in(observed, "peak_bytes").empty();
    return was_rehearsed ? agrees_with_vllm_serve(observed, deployed) : agrees_with_vllm(observed, deployed);
}

}  // namespace loadproof::laws
