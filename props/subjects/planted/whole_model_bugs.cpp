// Bugs that give an exact sum of something other than the model, or say yes in spite of a doubt.

#include "core/text.hpp"
#include "io/subfolder.hpp"
#include "subjects/planted/planted.hpp"

namespace loadproof::subjects {
namespace {

Parts blind_to(std::string_view words) {
    return overlooking(
        [words](const std::string& path, const Result<Entry>&) { return contains_any(base_name_of(path), words); });
}

Parts never_raising(Doubt doubt) {
    return editing_estimates([doubt](Estimate& estimate, Source&, const EstimateRequest&) {
        std::erase_if(estimate.warnings, [doubt](const Warning& warning) { return warning.code == name_of(doubt); });
    });
}

void count_the_copy(Estimate& estimate, Source& source, const EstimateRequest& /*request*/) {
    if (const auto copy = source.open("copy.safetensors")) estimate.files.push_back({(*copy)->path(), (*copy)->size()});
    if (estimate.weight_bytes) add_up_files(estimate);
}

Result<BankPlan> plan_accepting_all_or_none(const Estimate& estimate, const Machine& machine, BankLaunch launch) {
    if (!launch.accepted.empty()) launch.accepted = doubts_among(estimate.warnings);
    return plan_launch(estimate, machine, launch);
}

}  // namespace

std::vector<PlantedBug> planted_whole_model_bugs() {
    return {
        {"blind_to_pickles", "takes a small file beside larger .bin weights for the model", blind_to("pytorch_model-")},
        {"blind_to_browsers", "does not see a browser's download of the main file", blind_to(".crdownload")},
        {"blind_to_the_hub_client", "does not see the Hub client's download", blind_to(".incomplete")},
        {"blind_to_modules", "leaves out sentence-transformers' modules", blind_to("modules.json")},
        {"blind_to_a_components_index", "reads only the index with the standard name",
         blind_to("diffusion_pytorch_model.safetensors.index")},
        {"counts_the_copy", "adds a second copy of the same tensors", editing_estimates(count_the_copy)},
        {"adapter_is_a_model", "takes an adapter for a model", never_raising(Doubt::adapter_alone)},
        {"any_layers_will_do", "does not hold the tensors to the config's layers",
         never_raising(Doubt::layers_missing)},
        {"index_always_wins", "does not see the file that transformers prefers",
         never_raising(Doubt::other_weights_preferred)},
        {"loaded_as_stored", "does not see that the weights are widened", never_raising(Doubt::widened_at_load)},
        {"one_cache_for_all_engines", "gives any engine llama.cpp's cache",
         never_raising(Doubt::cache_of_another_engine)},
        {"one_accept_for_all", "lets any --accept stand for every doubt", {.plan = plan_accepting_all_or_none}},
    };
}

}  // namespace loadproof::subjects
