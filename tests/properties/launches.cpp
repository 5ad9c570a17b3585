#include "launches.hpp"

#include "capture/capture.hpp"
#include "core/text.hpp"
#include "engines/registry/registry.hpp"
#include "generate/case_gen.hpp"
#include "laws/engine_laws.hpp"

namespace loadproof::properties {
namespace {

const subjects::Parts& reference() {
    static const subjects::Parts parts;
    return parts;
}

cases::Deployment amended(cases::Deployment deployment, std::string_view flags, std::string_view machine) {
    for (const std::string_view word : split(machine, ' ')) deployment.machine.emplace_back(word);
    return with_flags(std::move(deployment), flags);
}

}  // namespace

Launch::Launch(std::string_view engine, const std::string& gpus, const std::string& architecture, Beside beside) {
    cases::Recipe recipe = laws::deployments_on(*engine_named(engine));
    recipe.manifests = cases::Recipe::Manifests::none;
    recipe.architecture = architecture;
    for (int tries = 0; tries < 100 && !plain_; ++tries) {
        cases::Case example = *cases::cases_of(recipe);
        example.request.cache->with_draft = beside == Beside::draft;
        example.request.with_companion = beside == Beside::projector;
        if (auto* gguf = std::get_if<cases::GgufModel>(&example.model)) {
            gguf->projector_beside = beside == Beside::projector;
            gguf->tower.reset();
        }
        example.deployment = {std::string(engine),
                              {engine == "vllm" ? "--max-model-len=4096" : "--context=4096"},
                              {"--gpu=" + gpus, "--host-memory=8TiB"}};
        Result<Deployed> deployed = deployer_.emplace(reference(), example).plan(*example.deployment);
        if (fits(deployed) || (deployed && (!architecture.empty() || beside == Beside::projector)))
            plain_ = *std::move(deployed);
    }
    HOLDS(plain_.has_value());
}

Result<Deployed> Launch::with(std::string_view flags, std::string_view machine) {
    return deployer_->plan(amended(plain_->deployment, flags, machine));
}

Result<Deployed> Launch::in(const std::function<void(Machine&)>& surroundings, std::string_view flags) {
    Deployed deployed = TRY(with(flags));
    surroundings(deployed.machine);
    static_cast<EnginePlan&>(deployed) =
        TRY(deployed.engine->plan(*deployed.estimate, deployed.request, deployed.machine, deployed.reserves));
    return deployed;
}

Result<Deployed> Launch::changed(const std::function<void(cases::OpenModel&)>& change, std::string_view flags,
                                 std::string_view machine) const {
    const subjects::Trial& trial = deployer_->trial();
    cases::OpenModel model(capture::manifest_of(trial.source(), trial.image().named_file).value());
    change(model);
    return subjects::Deployer(reference(), {.model = std::move(model).closed()})
        .plan(amended(plain_->deployment, flags, machine));
}

Result<Deployed> Launch::with_keys(const Keys& keys, std::string_view flags) const {
    const auto change = [&](cases::OpenModel& model) {
        for (const auto& [key, values] : keys) {
            cases::ListedKey listed{.name = fmt::format("{}.{}", plain_->estimate->architecture, key)};
            std::erase_if(*model.keys(), [&listed](const cases::ListedKey& each) { return each.name == listed.name; });
            if (values.empty()) continue;
            if (std::ranges::max(values) > UINT32_MAX) listed.type = cases::KeyType::u64;
            if (values.size() == 1) listed.value = values.front();
            if (values.size() > 1) listed.values = values;
            model.keys()->push_back(listed);
        }
    };
    return changed(change, flags);
}

Result<Deployed> Launch::with_config(const std::function<void(Json& decoder, Json& whole)>& edit,
                                     std::string_view flags, std::string_view machine) const {
    const auto change = [&edit](cases::OpenModel& model) {
        Json config = Json::parse(*model.config());
        edit(config.contains("text_config") ? config["text_config"] : config, config);
        *model.config() = config.dump();
    };
    return changed(change, flags, machine);
}

std::uint64_t bytes_in(const Result<Deployed>& deployed, std::initializer_list<Memory> memories, Purpose purpose,
                       std::string_view name) {
    if (!deployed) RC_FAIL(deployed.error().message);
    std::uint64_t sum = 0;
    for (const Charge& each : deployed->plan.allocations) {
        const bool is_meant = each.purpose == purpose && (name.empty() || each.name == name);
        if (is_meant && std::ranges::count(memories, each.place.memory) > 0) sum += each.bytes.count();
    }
    return sum;
}

void expect_the_weights_alone(Launch& launch, std::string_view flags) {
    const auto bare = [&](std::uint64_t of_each, std::uint64_t host) {
        Deployed it =
            launch.with(flags, fmt::format("--device-memory={0},{0} --reserve=0 --host-memory={1}B", of_each, host))
                .value();
        const Refusal why{.code = Code::unsupported, .message = "no rule"};
        static_cast<EnginePlan&>(it) =
            it.engine->plan_weights_alone(*it.estimate, it.machine, it.reserves, why).value();
        return it;
    };
    const Deployed roomy = bare(std::uint64_t{1} << 42U, 0);
    const std::uint64_t weights = roomy.bytes_for(Purpose::weights).count();
    const Bytes planned = launch.plain().bytes_for(Purpose::weights);
    HOLDS(weights > 0 && weights <= planned.count());
    HOLDS(roomy.json().at("no_rule").get<std::string>().contains("no rule") && roomy.text({}).contains("no rule"));

    const std::uint64_t granule = (2_MiB).count();
    const std::uint64_t of_each = ((weights / 2 / granule) + between(0, 1)) * granule;
    const Deployed tight = bare(of_each, 0);
    HOLDS(tight.bytes_for(Purpose::weights).count() == weights && tight.text({}).contains("no rule"));
    HOLDS(tight.plan.verdict == (2 * of_each < weights ? Verdict::does_not_fit : Verdict::undecided));
    HOLDS(bytes_in(bare(granule, std::uint64_t{1} << 42U), {Memory::device}, Purpose::weights) ==
          (launch.plain().deployment.engine == "vllm" ? weights : std::min(weights, 2 * granule)));
}

}  // namespace loadproof::properties
