// A served case as its engine sees it, and as an estimator is told it.
#pragma once

#include <filesystem>

#include "engines/workload.hpp"
#include "subjects/subject.hpp"

namespace loadproof::subjects {

// The engine is a registered one.
[[nodiscard]] WorkloadRules workload_rules_of(std::string_view engine);

// By the reference's rules for the case's engine, which that engine itself has judged. No planted bug changes these.
[[nodiscard]] Result<std::vector<Bytes>> served_caches_of(const cases::Case& example);
[[nodiscard]] Result<Needs> served_needs_of(const cases::Case& example);

// A command's placeholder, and a field of an adapter's request.
struct Setting {
    std::string_view name;
    std::variant<std::uint64_t, bool, std::string, std::optional<std::string>, std::vector<std::uint64_t>> value;

    // A list has commas between. A switch is 1 or 0, but flash_attn is on or off, as llama.cpp has it.
    [[nodiscard]] std::string text() const;
};

// Empty for a question that has none. A projector lies beside the model, which is at this path.
[[nodiscard]] std::vector<Setting> settings_of(const Question& question, const std::filesystem::path& model = {});

// What must stay out of the cases for a subject that is told only these settings.
[[nodiscard]] cases::Traits traits_beyond(std::span<const std::string_view> settings);

// Takes each setting that has one of these traits back to its default.
void leave_out(const cases::Traits& traits, cases::Case& served);

inline constexpr auto setting_names = std::to_array<std::string_view>(
    {"context", "parallel", "cache_type_k", "cache_type_v", "ubatch_size", "spec_type", "kv_unified", "swa_full",
     "flash_attn", "gpu_layers", "n_cpu_moe", "with", "device_memory"});

}  // namespace loadproof::subjects
