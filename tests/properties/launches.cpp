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

}  // namespace

Launch::Launch(std::string_view engine, const std::string& gpus, const std::string& architecture) {
    cases::Recipe recipe = laws::deployments_on(*engine_named(engine));
    recipe.manifests = cases::Recipe::Manifests::none;
    recipe.architecture = architecture;
    for (int tries = 0; tries < 100 && !plain_; ++tries) {
        cases::Case example = *cases::cases_of(recipe);
        if (example.request.with_companion || example.request.cache->with_draft) continue;
        example.deployment = {std::string(engine),
                              {engine == "vllm" ? "--max-model-len=4096" : "--context=4096"},
                              {"--gpu=" + gpus, "--host-memory=8TiB"}};
        Result<Deployed> deployed = deployer_.emplace(reference(), example).plan(*example.deployment);
        if (fits(deployed)) plain_ = *std::move(deployed);
    }
    HOLDS(plain_.has_value());
}

Result<Deployed> Launch::with(std::string_view flags, std::string_view machine) {
    cases::Deployment deployment = with_flags(plain_->deployment, flags);
    for (const std::string_view word : split(machine, ' ')) deployment.machine.emplace_back(word);
    return deployer_->plan(deployment);
}

Result<Deployed> Launch::in(const std::function<void(Machine&)>& surroundings, std::string_view flags) {
    Deployed deployed = TRY(with(flags));
    surroundings(deployed.machine);
    static_cast<EnginePlan&>(deployed) =
        TRY(deployed.engine->plan(*deployed.estimate, deployed.request, deployed.machine, deployed.reserves));
    return deployed;
}

Result<Deployed> Launch::changed(const std::function<void(cases::OpenModel&)>& change) const {
    const subjects::Trial& trial = deployer_->trial();
    cases::OpenModel model(capture::manifest_of(trial.source(), trial.image().named_file).value());
    change(model);
    return subjects::Deployer(reference(), {.model = std::move(model).closed()}).plan(plain_->deployment);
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
          (launch.plain().deployment.engine == "vllm" ? weights : 2 * granule));
}

}  // namespace loadproof::properties
