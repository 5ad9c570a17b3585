// Generated launches, and changes to their models.
#pragma once

#include <nlohmann/json.hpp>

#include "draw.hpp"
#include "manifest/open_model.hpp"
#include "subjects/deployment.hpp"

namespace loadproof::properties {

using Json = nlohmann::json;
using subjects::Deployed;
using subjects::value_of;
using subjects::with_flags;

// A whole model that the engine has rules for, with no flags but a short context, on GPUs with room to spare.
class Launch {
public:
    enum class Beside : std::uint8_t { nothing, projector, draft };

    // It is drawn until it fits. One of a named architecture, or with a projector, need only have a plan.
    Launch(std::string_view engine, const std::string& gpus, const std::string& architecture = "",
           Beside beside = Beside::nothing);

    // The flags and the machine's flags are added to its own. They have spaces between.
    [[nodiscard]] Result<Deployed> with(std::string_view flags, std::string_view machine = "");
    [[nodiscard]] Result<Deployed> in(const std::function<void(Machine&)>& surroundings, std::string_view flags = "");
    [[nodiscard]] Result<Deployed> changed(const std::function<void(cases::OpenModel&)>& change,
                                           std::string_view flags = "", std::string_view machine = "") const;

    // A GGUF's keys are named without their architecture. One number is stored as itself, and several as a list. A key
    // with none is dropped.
    using Keys = std::map<std::string, std::vector<std::uint64_t>>;
    [[nodiscard]] Result<Deployed> with_keys(const Keys& keys, std::string_view flags = "") const;

    // A model with a tower keeps its decoder's keys apart.
    [[nodiscard]] Result<Deployed> with_config(const std::function<void(Json& decoder, Json& whole)>& edit,
                                               std::string_view flags = "", std::string_view machine = "") const;

    [[nodiscard]] const cases::Case& example() const { return deployer_->trial().example(); }
    [[nodiscard]] const Deployed& plain() const { return *plain_; }

private:
    std::optional<subjects::Deployer> deployer_;
    std::optional<Deployed> plain_;
};

[[nodiscard]] inline bool fits(const Result<Deployed>& deployed) {
    return deployed && deployed->plan.verdict == Verdict::fits;
}

[[nodiscard]] inline bool says(const Result<Deployed>& deployed, std::string_view words) {
    return (deployed ? deployed->text({}) : deployed.error().message).contains(words);
}

[[nodiscard]] inline bool offers(const Result<Deployed>& deployed, std::string_view change) {
    return std::ranges::count(deployed.value().plan.remedies, change, &Remedy::change) > 0;
}

// Over all its allocations in that memory. An empty name stands for any.
[[nodiscard]] std::uint64_t bytes_in(const Result<Deployed>& deployed, std::initializer_list<Memory> memories,
                                     Purpose purpose, std::string_view name = "");

// A plan with no rule but the weights puts them all somewhere, and is denied only where that is too little.
void expect_the_weights_alone(Launch& launch, std::string_view flags);

}  // namespace loadproof::properties
