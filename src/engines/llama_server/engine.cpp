#include "engines/llama_server/engine.hpp"

#include "engines/llama_server/report.hpp"
#include "engines/llama_server/served_models.hpp"
#include "engines/llama_server/workload.hpp"

namespace loadproof::llama_server {
namespace {

class ServerEngine final : public Engine {
public:
    void declare_sizing(Flags& flags) override { declare_cache_flags(flags, launch_); }
    void declare_launch(Flags& flags) override { declare_placement_flags(flags, launch_); }
    [[nodiscard]] std::string misuse(std::size_t gpus) const override { return misuse_in(launch_, gpus); }

    [[nodiscard]] Result<Estimate> sized(Estimate estimate) const override {
        estimate.engine = engine_identity;
        estimate.cache = TRY(cache_of(estimate, launch_));
        return estimate;
    }

    [[nodiscard]] Result<EnginePlan> plan(const Estimate& estimate, const Site& site) const override {
        const auto plan = std::make_shared<const ServerPlan>(TRY(plan_launch(estimate, site, launch_)));
        return EnginePlan{.plan = *plan,  // NOLINT(cppcoreguidelines-slicing): the rest is in the two reports.
                          .cache = plan->cache,
                          .context = plan->settings.cache.context,
                          .command = plan->command,
                          .text = [&estimate, plan](Palette palette) { return plan_text(estimate, *plan, palette); },
                          .write = [&estimate, plan](JsonWriter& json) { write_plan(json, estimate, *plan); }};
    }

    [[nodiscard]] Dialect dialect() const override {
        return {Format::gguf,
                {{"F16", "f16"},
                 {"F32", "f32"},
                 {"BF16", "bf16"},
                 {"Q8_0", "q8_0"},
                 {"Q4_0", "q4_0"},
                 {"Q4_1", "q4_1"},
                 {"Q5_0", "q5_0"},
                 {"Q5_1", "q5_1"},
                 {"IQ4_NL", "iq4_nl"}}};
    }

    [[nodiscard]] Result<std::vector<Bytes>> caches_for(const Estimate& estimate,
                                                        const Workload& workload) const override {
        return std::vector{TRY(cache_of(estimate, launch_for(workload))).total_bytes};
    }

    [[nodiscard]] Result<Needs> needs_for(const Estimate& estimate, const Workload& workload) const override {
        return needs_of(estimate, workload);
    }

private:
    Launch launch_;
};

}  // namespace

std::unique_ptr<Engine> make_engine() { return std::make_unique<ServerEngine>(); }

}  // namespace loadproof::llama_server
