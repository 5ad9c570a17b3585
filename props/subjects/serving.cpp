#include "subjects/serving.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "engines/registry/registry.hpp"
#include "subjects/trial.hpp"

namespace loadproof::subjects {
namespace {

// Empty for a type that the engine does not have.
std::string spelling_of(const WorkloadRules& rules, std::string_view type) {
    const auto found = std::ranges::find(rules.cache_types, type, &WorkloadRules::CacheType::ggml_name);
    return found == rules.cache_types.end() ? "" : std::string(found->spelling);
}

Workload workload_of(const Case& example) {
    const cases::CacheRequest& asked = example.request.cache.value();
    const cases::Serving& serving = example.serving.value();
    const WorkloadRules rules = workload_rules_of(serving.engine);
    return {.context = asked.context,
            .parallel = asked.parallel,
            .key_type = spelling_of(rules, asked.type_k),
            .value_type = spelling_of(rules, asked.type_v),
            .ubatch_size = asked.ubatch,
            .drafts_with_mtp = serving.drafts_with_mtp,
            .gpus = serving.gpus};
}

// A case is asked about as it is drawn, and again at once as it is judged, so the last answer is kept.
template <class Answer>
Result<Answer> answer_of_the_engine(const Case& example,
                                    Result<Answer> (*WorkloadRules::*ask)(const Estimate&, const Workload&)) {
    static std::optional<std::pair<Case, Result<Answer>>> last;
    const auto work_out = [&]() -> Result<Answer> {
        const Workload workload = workload_of(example);
        if (workload.key_type.empty() || workload.value_type.empty())
            return refuse(Code::unsupported, "", "the engine has no cache of that type");
        const Parts reference;
        const Trial trial(reference, example);
        EstimateRequest request = request_for(example, trial.image());
        request.cache.reset();
        const Estimate estimate = TRY(estimate_model(trial.source(), request));
        return (workload_rules_of(example.serving->engine).*ask)(estimate, workload);
    };
    if (!last || last->first != example) last.emplace(example, work_out());
    return last->second;
}

}  // namespace

WorkloadRules workload_rules_of(std::string_view engine) { return engine_named(engine)->workloads(); }
Result<std::vector<Bytes>> served_caches_of(const Case& example) {
    return answer_of_the_engine(example, &WorkloadRules::caches_for);
}
Result<Needs> served_needs_of(const Case& example) { return answer_of_the_engine(example, &WorkloadRules::needs_for); }

std::string Setting::text() const {
    if (const auto* list = std::get_if<std::vector<std::uint64_t>>(&value))
        return fmt::to_string(fmt::join(*list, ","));
    const auto* number = std::get_if<std::uint64_t>(&value);
    return number != nullptr ? std::to_string(*number) : std::get<std::string>(value);
}

std::vector<Setting> settings_of(const Question& question) {
    if (!question.quantity.needs_a_cache) return {};
    const cases::CacheRequest& asked = question.example.request.cache.value();
    Workload workload{.key_type = lower_case(asked.type_k), .value_type = lower_case(asked.type_v)};
    if (question.example.serving) workload = workload_of(question.example);
    std::vector<Setting> settings{{"context", asked.context},
                                  {"parallel", asked.parallel},
                                  {"ubatch_size", asked.ubatch},
                                  {"cache_type_k", workload.key_type},
                                  {"cache_type_v", workload.value_type},
                                  {"spec_type", workload.drafts_with_mtp ? "draft-mtp" : "none"}};
    if (!question.device_memory.empty()) settings.push_back({"device_memory", question.device_memory});
    return settings;
}

cases::Traits traits_beyond(const std::vector<std::string>& settings) {
    using enum cases::Feature;
    constexpr auto varied_by =
        std::to_array<std::pair<std::string_view, cases::Feature>>({{"parallel", several_sequences},
                                                                    {"cache_type_k", stated_key_type},
                                                                    {"cache_type_v", stated_value_type},
                                                                    {"ubatch_size", other_ubatch},
                                                                    {"spec_type", mtp_drafts}});
    cases::Traits traits;
    for (const auto& [setting, feature] : varied_by)
        traits[cases::trait_of(feature)] = std::ranges::count(settings, setting) == 0;
    return traits;
}

}  // namespace loadproof::subjects
