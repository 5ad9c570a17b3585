#include "checkpoint/file_names.hpp"
#include "subjects/planted/planted.hpp"

namespace loadproof::subjects {
namespace {

// Where the reference refuses with `code`, it adds up the files without reading their headers.
Parts blind_to(Code code) {
    return {.estimate = [code](Source& source, EstimateRequest request) {
        Result<Estimate> estimate = reference_estimate(source, request);
        if (estimate || estimate.error().code != code) return estimate;
        request.depth = Depth::sizes_only;
        return reference_estimate(source, request);
    }};
}

// Gives the folder's own files where the reference refuses with `code`.
Parts falling_back_on(Code code) {
    return {.estimate = [code](Source& source, const EstimateRequest& request) -> Result<Estimate> {
        Result<Estimate> estimate = reference_estimate(source, request);
        if (estimate || estimate.error().code != code || !request.file.empty()) return estimate;
        Estimate flat{.format = Format::safetensors, .files = safetensors_in(source, "")};
        add_up_files(flat);
        return flat;
    }};
}

Result<Estimate> zero_for_a_refusal(Source& source, const EstimateRequest& request) {
    return reference_estimate(source, request)
        .value_or(Estimate{.weight_bytes = 0_B, .tensor_bytes = 0_B, .banks = Banks()});
}

Result<Estimate> blaming_the_folder(Source& source, const EstimateRequest& request) {
    Result<Estimate> estimate = reference_estimate(source, request);
    if (!estimate) estimate.error().file = source.name();
    return estimate;
}

}  // namespace

std::vector<PlantedBug> planted_refusal_bugs() {
    return {
        {"broken_index_falls_back", "counts the folder where the index is malformed",
         falling_back_on(Code::malformed_index)},
        {"overflow_falls_back", "gives a wrapped sum where it should refuse", falling_back_on(Code::overflow)},
        {"missing_shard_skipped", "counts what is left where a shard is missing", falling_back_on(Code::missing_file)},
        {"odd_file_is_empty", "counts a folder or FIFO in a shard's place as nothing",
         falling_back_on(Code::not_a_file)},
        {"index_must_be_a_file", "takes an index that is a broken link or a folder for absent",
         overlooking([](const std::string& path, const Result<Entry>& entry) {
             return is_index_name(path) && entry && entry->kind != Entry::Kind::file;
         })},
        {"failed_stat_is_absent", "takes a failed stat for an absent file",
         overlooking([](const std::string&, const Result<Entry>& entry) { return !entry; })},
        {"download_looks_finished", "does not look for an .aria2 sidecar",
         overlooking([](const std::string& path, const Result<Entry>&) { return path.ends_with(".aria2"); })},
        {"short_file_unseen", "does not hold a file's length to its tensors", blind_to(Code::truncated)},
        {"mismatch_unseen", "does not hold files to each other", blind_to(Code::mismatch)},
        {"bad_header_unseen", "falls back to file sizes where a header is malformed", blind_to(Code::malformed_header)},
        {"never_refuses", "gives zero for whatever it cannot size", {.estimate = zero_for_a_refusal}},
        {"blames_the_folder", "does not say which file is at fault", {.estimate = blaming_the_folder}},
        {"never_warns", "keeps its warnings to itself",
         editing_estimates([](Estimate& estimate, Source&, const EstimateRequest&) { estimate.warnings.clear(); })},
    };
}

}  // namespace loadproof::subjects
