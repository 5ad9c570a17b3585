#include "migration/migration.hpp"

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "engines/banks/launch.hpp"
#include "engines/llama_cpp/architectures.hpp"
#include "engines/vllm/planner.hpp"
#include "render/image.hpp"

namespace loadproof::migration {
namespace {

// Release 0.1 had the rule of llama.cpp 9222, and 0.2 the larger of that and today's. These are where the two differ.
bool builds_may_differ_on(const cases::Case& example) {
    const cases::CacheRequest& asked = *example.request.cache;
    if (asked.type_k == "F8_E4M3" || asked.type_v == "F8_E4M3") return true;
    const std::optional<cases::Decoder>& it = example.decoder;
    return it && (it->tail > 0 || it->lists_pattern || it->indexer_length || (it->mla && asked.type_k != asked.type_v));
}

bool is_of_todays_engine(const std::string& judge) {
    return judge == fmt::format("llama.cpp {}", llama_cpp::build_number) ||
           judge == fmt::format("llama.cpp {}", llama_cpp::commit) ||
           judge == fmt::format("vllm {}", vllm::vllm_identity.version) || judge == loader_of_the_banks;
}

}  // namespace

std::vector<std::string> drop_outdated_answers(cases::CaseFile& file) {
    if (is_of_todays_engine(file.judged_by)) return {};
    std::vector<std::string> dropped;
    if (std::exchange(file.observed, std::nullopt)) dropped.emplace_back("observation");
    if (!file.example.request.cache || (file.judged_by.empty() && !builds_may_differ_on(file.example))) return dropped;

    cases::Answer& stored = file.expected;
    const cases::Answer today = cases::true_answer(file.example, cases::render(file.example));
    std::erase_if(stored.counts, [&](const cases::Answer::Count& count) {
        const bool is_the_judges = !file.judged_by.empty() && has_word("cache_bytes kv_bytes state_bytes", count.name);
        if (!is_the_judges && today.count(count.name).value_or(today.refusal.empty() ? count.value : 0) == count.value)
            return false;
        dropped.push_back(count.name);
        return true;
    });
    if (!stored.verdict.empty() && stored.verdict != today.verdict) {
        dropped.emplace_back("verdict");
        stored.verdict.clear();
    }
    if (!stored.refusal.empty() && stored.refusal != today.refusal) dropped.emplace_back("refusal");
    if (!dropped.empty()) stored.refusal = today.refusal;
    if (!dropped.empty() && file.example.manifest() != nullptr) stored.none_for.emplace_back("cache_bytes");
    return dropped;
}

bool is_of_fuzzing_alone(const nlohmann::ordered_json& summary) { return summary.contains("replayed_inputs"); }

}  // namespace loadproof::migration
