#include "subjects/deployment.hpp"

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "engines/registry/registry.hpp"
#include "io/text_file.hpp"
#include "machine/machine_flags.hpp"
#include "report/machine_file.hpp"

namespace loadproof::subjects {
namespace {

template <class T>
Result<T> unless_misused(std::expected<T, std::string> result) {
    if (!result) return refuse_and_advise(Code::ambiguous, "", result.error(), "Change the flags.");
    if constexpr (std::is_void_v<T>) {
        return {};
    } else {
        return *std::move(result);
    }
}

}  // namespace

nlohmann::json Deployed::json() const {
    return nlohmann::json::parse(json_report(plan.verdict == Verdict::fits, write));
}

cases::Deployment Deployed::spelt_out() const {
    cases::Deployment own{deployment.engine, flags, deployment.machine, deployment.machine_file};
    std::ranges::copy_if(deployment.flags, std::back_inserter(own.flags), [](const std::string& word) {
        return word.starts_with("--with=") || word.starts_with("--accept=");
    });
    return own;
}

Bytes Deployed::bytes_for(Purpose purpose) const {
    Tally sum;
    for (const Charge& each : plan.allocations) sum += each.purpose == purpose ? each.bytes : 0_B;
    return sum.bytes().value();
}

std::size_t gpus_in(const Plan& plan) {
    std::size_t gpus = 0;
    for (const Charge& each : plan.allocations) {
        if (each.place.memory == Memory::device) gpus = std::max<std::size_t>(gpus, each.place.device + 1);
    }
    return gpus;
}

Result<Deployed> Deployer::plan(const cases::Deployment& deployment, Surroundings surroundings) {
    return parts_->deploy ? parts_->deploy(*this, deployment, surroundings) : reference_plan(deployment, surroundings);
}

Result<Deployed> Deployer::reference_plan(const cases::Deployment& deployment, Surroundings surroundings) {
    const EngineEntry* entry = engine_named(deployment.engine);
    if (entry == nullptr) return refuse(Code::unsupported, "", "there is no engine {}", excerpt(deployment.engine));
    const std::shared_ptr<Engine> engine = entry->make();
    ModelQuery query{.request = request_for(trial_.example(), trial_.image())};
    query.request.cache.reset();
    MachineFlags stated;
    Flags flags;
    flags.texts("--with", "FILE", query.companions, "");
    engine->declare_sizing(flags);
    engine->declare_launch(flags);
    stated.declare(flags);
    TRY(unless_misused(flags.take_all(deployment.flags)));
    TRY(unless_misused(flags.take_all(deployment.machine)));
    TRY(unless_misused(engine->add_to(query)));
    for (const std::string& file : query.companions) query.request.companions.push_back({.file = file});
    if (TextFile file("the case's machine", deployment.machine_file); !deployment.machine_file.empty())
        stated.saved = TRY(read_machine_file(file));
    Machine machine = TRY(unless_misused(stated.stated(entry->needs_cuda)));
    if (entry->needs_cuda && !machine.free_on(0)) TRY(unless_misused(Usage(std::unexpected("no GPU is named"))));
    TRY(unless_misused(engine->check_use(&machine)));
    if (surroundings != nullptr) surroundings(machine);

    if (!estimate_ || estimate_->running.empty() == query.request.cache.has_value())
        estimate_ = std::make_shared<Estimate>(TRY(estimate_model(trial_.source(), query.request)));
    return Deployed{TRY(engine->plan(*estimate_, query.request, machine, stated.reserves)),
                    deployment,
                    engine,
                    estimate_,
                    query.request,
                    machine,
                    stated.reserves};
}

std::string as_a_prefix(std::string_view engine) {
    std::string name(engine);
    std::ranges::replace(name, '.', '_');
    return name;
}

cases::Deployment with_flags(cases::Deployment deployment, std::string_view flags) {
    for (const std::string_view word : split(flags, ' ')) deployment.flags.emplace_back(word);
    return deployment;
}

std::optional<std::string> value_of(std::string_view names, const Words& words) {
    std::optional<std::string> value;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::size_t equals = words[at].find('=');
        if (!has_word(names, std::string_view(words[at]).substr(0, equals))) continue;
        if (equals != std::string::npos) value = words[at].substr(equals + 1);
        if (equals == std::string::npos) value = at + 1 < words.size() ? words[at + 1] : "";
    }
    return value;
}

}  // namespace loadproof::subjects
