// A case's model, planned from flags as `loadproof plan` plans it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "engines/engine.hpp"
#include "subjects/trial.hpp"

namespace loadproof::subjects {

struct Deployed : EnginePlan {
    cases::Deployment deployment;
    std::shared_ptr<const Engine> engine;
    std::shared_ptr<const Estimate> estimate;
    EstimateRequest request;
    Machine machine;
    Reserves reserves;

    // As `plan --json` prints it.
    [[nodiscard]] nlohmann::json json() const;

    // The same engine and machine, with the plan's own flags.
    [[nodiscard]] cases::Deployment spelt_out() const;

    [[nodiscard]] Bytes bytes_for(Purpose purpose) const;
};

[[nodiscard]] std::size_t gpus_in(const Plan& plan);

// What no flag states of a machine.
using Surroundings = void (*)(Machine&);

class Deployer {
public:
    Deployer(const Parts& parts, Case example) : parts_(&parts), trial_(parts, std::move(example)) {}

    [[nodiscard]] const Trial& trial() const { return trial_; }

    // By the subject, which a planted bug may have changed. A usage error is refused as `ambiguous`.
    [[nodiscard]] Result<Deployed> plan(const cases::Deployment& deployment, Surroundings surroundings = nullptr);
    [[nodiscard]] Result<Deployed> reference_plan(const cases::Deployment& deployment, Surroundings surroundings);

private:
    const Parts* parts_;
    Trial trial_;
    std::shared_ptr<const Estimate> estimate_;  // It is read once.
};

// An engine's name as it starts those of its laws and bugs: "llama_cpp".
[[nodiscard]] std::string as_a_prefix(std::string_view engine);

// With more flags, which outrank the others. They have spaces between.
[[nodiscard]] cases::Deployment with_flags(cases::Deployment deployment, std::string_view flags);

// That of the last of these flags, be it after an equals sign or the next word.
[[nodiscard]] std::optional<std::string> value_of(std::string_view names, const Words& words);

// A real engine that is given whole launches. All but vLLM on torch's meta device are rehearsed.
enum class Judge : std::uint8_t { llama_server, vllm_on_meta, vllm_serve, freetoken };

[[nodiscard]] constexpr std::string_view engine_judged_by(Judge judge) {
    if (judge == Judge::freetoken) return "banks";
    return judge == Judge::llama_server ? "llama.cpp" : "vllm";
}

// Asks the real engine about a deployment, whose files lie in that folder. The plan may be a refusal.
using Observe = std::function<std::expected<cases::Observation, Failure>(
    const cases::Deployment&, const Result<Deployed>&, const std::filesystem::path& folder)>;

}  // namespace loadproof::subjects
