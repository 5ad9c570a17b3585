#include "subjects/serving.hpp"

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "core/text.hpp"
#include "engines/registry/registry.hpp"
#include "subjects/trial.hpp"

namespace loadproof::subjects {
namespace {

using cases::Feature;

// A setting, the feature that a case has where it is varied, and how it goes back to its default.
struct Variable {
    std::string_view setting;
    Feature feature;
    void (*reset)(Case&);
};

constexpr auto variables = std::to_array<Variable>({
    {"parallel", Feature::several_sequences, [](Case& it) { it.request.cache->parallel = 1; }},
    {"cache_type_k", Feature::stated_key_type, [](Case& it) { it.request.cache->type_k = "F16"; }},
    {"cache_type_v", Feature::stated_value_type, [](Case& it) { it.request.cache->type_v = "F16"; }},
    {"ubatch_size", Feature::other_ubatch, [](Case& it) { it.request.cache->ubatch = cases::CacheRequest().ubatch; }},
    {"spec_type", Feature::mtp_drafts, [](Case& it) { it.serving->drafts_with_mtp = false; }},
    {"kv_unified", Feature::kv_unified, [](Case& it) { it.request.cache->kv_unified = false; }},
    {"swa_full", Feature::swa_full, [](Case& it) { it.request.cache->swa_full = false; }},
    {"flash_attn", Feature::flash_attention_off, [](Case& it) { it.serving->flash_attention = true; }},
    {"gpu_layers", Feature::host_layers, [](Case& it) { it.serving->gpu_layers.reset(); }},
    {"n_cpu_moe", Feature::host_experts, [](Case& it) { it.serving->cpu_expert_layers = 0; }},
    {"with", Feature::with_projector, [](Case& it) { it.request.with_companion = false; }},
});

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
            .gpus = serving.gpus,
            .kv_unified = asked.kv_unified,
            .swa_full = asked.swa_full,
            .flash_attention = serving.flash_attention,
            .gpu_layers = serving.gpu_layers,
            .cpu_expert_layers = serving.cpu_expert_layers};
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
    if (const auto* list = std::get_if<std::vector<std::uint64_t>>(&value)) return separated(*list, ",");
    if (const auto* is_on = std::get_if<bool>(&value)) {
        const auto words = name == "flash_attn" ? std::array{"off", "on"} : std::array{"0", "1"};
        return *is_on ? words.back() : words.front();
    }
    if (const auto* path = std::get_if<std::optional<std::string>>(&value)) return path->value_or("none");
    const auto* number = std::get_if<std::uint64_t>(&value);
    return number != nullptr ? std::to_string(*number) : std::get<std::string>(value);
}

std::vector<Setting> settings_of(const Question& question, const std::filesystem::path& model) {
    constexpr std::uint64_t all_layers = 999;  // As people type it.
    if (!question.quantity.needs_a_cache) return {};
    const cases::CacheRequest& asked = question.example.request.cache.value();
    Workload workload{.key_type = lower_case(asked.type_k), .value_type = lower_case(asked.type_v)};
    if (question.example.serving) workload = workload_of(question.example);
    std::optional<std::string> projector;
    if (question.example.request.with_companion)
        projector = (model.parent_path() / cases::projector_name).generic_string();
    std::vector<Setting> settings{{"context", asked.context},
                                  {"parallel", asked.parallel},
                                  {"ubatch_size", asked.ubatch},
                                  {"cache_type_k", workload.key_type},
                                  {"cache_type_v", workload.value_type},
                                  {"spec_type", std::string(workload.drafts_with_mtp ? "draft-mtp" : "none")},
                                  {"kv_unified", asked.kv_unified},
                                  {"swa_full", asked.swa_full},
                                  {"flash_attn", workload.flash_attention},
                                  {"gpu_layers", workload.gpu_layers.value_or(all_layers)},
                                  {"n_cpu_moe", workload.cpu_expert_layers},
                                  {"with", projector}};
    if (!question.device_memory.empty()) settings.push_back({"device_memory", question.device_memory});
    return settings;
}

cases::Traits traits_beyond(std::span<const std::string_view> settings) {
    cases::Traits traits;
    for (const Variable& each : variables)
        traits[cases::trait_of(each.feature)] = std::ranges::count(settings, each.setting) == 0;
    return traits;
}

void leave_out(const cases::Traits& traits, Case& served) {
    for (const Variable& each : variables) {
        if (traits[cases::trait_of(each.feature)]) each.reset(served);
    }
}

}  // namespace loadproof::subjects
