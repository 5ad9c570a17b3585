#include "engines/llama_server/engine.hpp"

#include <ranges>

#include "engines/interface/weights_alone.hpp"
#include "engines/llama_server/command.hpp"
#include "engines/llama_server/report.hpp"
#include "engines/llama_server/served_models.hpp"
#include "engines/llama_server/workload.hpp"

namespace loadproof::llama_server {
namespace {

// ggml's scheduler has room for 16 back ends, and the CPU is one of them.
Result<void> check_the_count_of(const std::vector<ReservedCard>& gpus) {
    constexpr std::size_t most = 15;
    if (gpus.size() <= most) return {};
    return as_the_engines_own(
        refuse_and_advise(Code::unsupported, "",
                          fmt::format("llama.cpp aborts with {} GPUs, since it takes at most {}", gpus.size(), most),
                          "Name fewer, and hide the others with CUDA_VISIBLE_DEVICES."));
}

// Whatever the architecture, it runs its blocks, but for the last few that only draft. A table may stay in its file.
Bytes weights_that_always_run(const Model& model) {
    const Checkpoint& checkpoint = model.checkpoint();
    const std::string key = checkpoint.architecture.value_or("") + ".nextn_predict_layers";
    const std::size_t blocks = model.blocks().size();
    const std::size_t drafting = std::min(blocks, checkpoint.metadata.count(key).value_or(blocks).value_or(0));
    Tally weights;
    for (const Tensors& block : model.blocks() | std::views::values | std::views::take(blocks - drafting))
        weights += block.bytes().minus_or_zero(block.bytes(Role::embeddings));
    return weights.bytes().value();  // A part of the model's files.
}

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
        TRY(check_the_count_of(site.gpus));
        const auto plan = std::make_shared<const ServerPlan>(TRY(plan_launch(estimate, site, launch_)));
        const bool can_be_settled = plan->needs_a_rehearsal && plan->verdict == Verdict::undecided;
        return EnginePlan{.plan = *plan,  // NOLINT(cppcoreguidelines-slicing): the rest is in the two reports.
                          .cache = plan->cache,
                          .context = plan->settings.cache.context,
                          .command = plan->invocation.command,
                          .rehearsal = can_be_settled ? plan->rehearsal : Words(),
                          .text = [&estimate, plan](Palette palette) { return plan_text(estimate, *plan, palette); },
                          .write = [&estimate, plan](JsonWriter& json) { write_plan(json, estimate, *plan); }};
    }

    [[nodiscard]] Result<EnginePlan> plan_weights_alone(const Estimate& estimate, const Site& site,
                                                        std::string why) const override {
        const Words command = command_as_stated(launch_, estimate);
        const bool is_all_on_gpus = !launch_.fit && !launch_.cpu_expert_layers &&
                                    launch_.gpu_layers.value_or(Count{Count::Kind::all}).kind == Count::Kind::all;
        return plan_of({.engine = engine_identity,
                        .why = std::move(why),
                        .weights = weights_that_always_run(*estimate.model),
                        .may_be_on_the_host = !is_all_on_gpus,
                        .command = with_its_files(command, estimate, site.model_folder),
                        .rehearsal = command},
                       estimate, site);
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
