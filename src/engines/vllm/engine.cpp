#include "engines/vllm/engine.hpp"

#include "engines/vllm/report.hpp"
#include "engines/vllm/workload.hpp"

namespace loadproof::vllm {
namespace {

class VllmEngine final : public Engine {
public:
    void declare_sizing(Flags& flags) override { declare_sizing_flags(flags, launch_); }
    void declare_launch(Flags& flags) override { declare_budget_flags(flags, launch_); }

    [[nodiscard]] std::string misuse(std::size_t gpus) const override {
        if (gpus == 0 && launch_.searches_for_gpus) return "-tp auto needs GPUs, so it goes with plan";
        if (gpus == 0 && launch_.wants_longest) return "--max-model-len -1 needs GPUs, so it goes with plan";
        return launch_.gpus() > most_gpus ? fmt::format("a launch can have at most {} GPUs", most_gpus) : "";
    }

    // An estimate names no card, and takes the one that vLLM is most often run on.
    [[nodiscard]] Result<Estimate> sized(Estimate estimate) const override {
        const Geometry geometry = TRY(served_model_of(estimate)).geometry;
        estimate.engine = vllm_identity;
        estimate.cache =
            TRY(cache_of_a_request(geometry, TRY(setup_for(geometry, launch_, cards_named("h100")->front()))));
        estimate.cache->summary += " on an H100";
        return estimate;
    }

    [[nodiscard]] Result<EnginePlan> plan(const Estimate& estimate, const Site& site) const override {
        const auto plan = std::make_shared<const ServePlan>(TRY(plan_launch(estimate, site, launch_)));
        return EnginePlan{.plan = *plan,  // NOLINT(cppcoreguidelines-slicing): the rest is in the two reports.
                          .cache = plan->cache,
                          .context = plan->length,
                          .command = plan->invocation.command,
                          .text = [&estimate, plan](Palette palette) { return plan_text(estimate, *plan, palette); },
                          .write = [&estimate, plan](JsonWriter& json) { write_plan(json, estimate, *plan); }};
    }

    [[nodiscard]] Result<EnginePlan> plan_weights_alone(const Estimate& estimate, const Site& site,
                                                        std::string why) const override {
        return plan_of_the_weights(estimate, site, launch_, std::move(why));
    }

    [[nodiscard]] Dialect dialect() const override { return {Format::safetensors, {{"F16", "auto"}, {"Q8_0", "fp8"}}}; }

    [[nodiscard]] Result<std::vector<Bytes>> caches_for(const Estimate& estimate,
                                                        const Workload& workload) const override {
        return caches_of(estimate, workload);
    }

    [[nodiscard]] Result<Needs> needs_for(const Estimate& estimate, const Workload& workload) const override {
        return needs_of(estimate, workload);
    }

private:
    Launch launch_;
};

}  // namespace

std::unique_ptr<Engine> make_engine() { return std::make_unique<VllmEngine>(); }

}  // namespace loadproof::vllm
