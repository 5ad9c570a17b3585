// What `--engine NAME` stands for. The program and the C API know an engine by this alone.
#pragma once

#include "core/flags.hpp"
#include "core/immovable.hpp"
#include "engines/interface/needs.hpp"
#include "engines/interface/site.hpp"
#include "plan/plan.hpp"
#include "report/colour.hpp"
#include "report/json_writer.hpp"

namespace loadproof {

// It points into the estimate that it was made from.
struct EnginePlan {
    Plan plan;
    std::optional<Cache> cache;
    std::uint64_t context = 0;  // In tokens, as the engine's own flag counts them.
    std::vector<std::string> command;

    // The same, with {} for the model and {with}, {with2} for its companions. Empty unless that would settle the plan.
    std::vector<std::string> rehearsal;
    std::function<std::string(Palette)> text;
    std::function<void(JsonWriter&)> write;  // All but the verdict, which `verify` replaces with its own.
};

// It holds the values of its flags.
class Engine : public Immovable {
public:
    // The flags that bear on the estimate, and those that only a launch has.
    virtual void declare_sizing(Flags& flags) = 0;
    virtual void declare_launch(Flags& flags) = 0;

    // Why the flags do not go together, or with that many GPUs. Empty if they do. An estimate has no GPUs.
    [[nodiscard]] virtual std::string misuse(std::size_t gpus) const = 0;

    // Adds what the engine itself allocates to an estimate that was asked for no cache.
    [[nodiscard]] virtual Result<Estimate> sized(Estimate estimate) const = 0;

    [[nodiscard]] virtual Result<EnginePlan> plan(const Estimate& estimate, const Site& site) const = 0;

    // For a healthy model that `plan` has refused for want of a rule, which is `why`.
    [[nodiscard]] virtual Result<EnginePlan> plan_weights_alone(const Estimate& estimate, const Site& site,
                                                                std::string why) const = 0;

    // These three are the harness's, and do not depend on the flags. A need with no proven bound is refused.
    [[nodiscard]] virtual Dialect dialect() const = 0;
    // The cache has several right sizes where it depends on what a workload does not say, such as the kind of GPU.
    [[nodiscard]] virtual Result<std::vector<Bytes>> caches_for(const Estimate& estimate,
                                                                const Workload& workload) const = 0;
    [[nodiscard]] virtual Result<Needs> needs_for(const Estimate& estimate, const Workload& workload) const = 0;
};

}  // namespace loadproof
