#pragma once

#include <string_view>
#include <vector>

#include "subjects/parts.hpp"

// Bugs of the kinds that real estimators have had. Each is the reference with one thing wrong, and a law must catch it.
namespace loadproof::subjects {

struct PlantedBug {
    std::string name;
    std::string_view mistake;
    Parts parts;
};

[[nodiscard]] const std::vector<PlantedBug>& planted_bugs();
[[nodiscard]] const PlantedBug* planted_bug_named(std::string_view name);

[[nodiscard]] std::vector<PlantedBug> planted_engine_bugs();
[[nodiscard]] std::vector<PlantedBug> planted_file_bugs();
[[nodiscard]] std::vector<PlantedBug> planted_refusal_bugs();
[[nodiscard]] std::vector<PlantedBug> planted_type_bugs();
[[nodiscard]] std::vector<PlantedBug> planted_bank_bugs();
[[nodiscard]] std::vector<PlantedBug> planted_load_bugs();
[[nodiscard]] std::vector<PlantedBug> planted_plan_bugs();
[[nodiscard]] std::vector<PlantedBug> planted_cache_bugs();
[[nodiscard]] std::vector<PlantedBug> planted_remote_bugs();
[[nodiscard]] std::vector<PlantedBug> planted_machine_bugs();
[[nodiscard]] std::vector<PlantedBug> planted_whole_model_bugs();

// The reference, but `edit(estimate, source, request)` has the last word on every estimate that it gives.
template <class Edit>
[[nodiscard]] Parts editing_estimates(Edit edit) {
    return {.estimate = [edit](Source& source, const EstimateRequest& request) {
        Result<Estimate> estimate = reference_estimate(source, request);
        if (estimate) edit(*estimate, source, request);
        return estimate;
    }};
}

// The reference, asked what `edit` has made of the request.
[[nodiscard]] inline Parts asking(void (*edit)(EstimateRequest&)) {
    return {.estimate = [edit](Source& source, EstimateRequest request) {
        edit(request);
        return reference_estimate(source, request);
    }};
}

// The reference, which takes some of what is there for absent.
using IsUnseen = std::function<bool(const std::string& path, const Result<Entry>& entry)>;
[[nodiscard]] Parts overlooking(const IsUnseen& is_unseen);

[[nodiscard]] std::vector<ModelFile> safetensors_in(Source& source, const std::string& folder);
void add_up_files(Estimate& estimate);

// Bugs do their arithmetic unchecked.
[[nodiscard]] inline Bytes unchecked(std::uint64_t count) { return Bytes::of(count % Bytes::limit).value_or(0_B); }

}  // namespace loadproof::subjects
