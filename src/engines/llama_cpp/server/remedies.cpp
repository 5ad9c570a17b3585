#include "engines/llama_cpp/server/remedies.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "engines/llama_cpp/server/sizing.hpp"
#include "plan/search.hpp"

namespace loadproof::llama_cpp {
namespace {

class Remedies {
public:
    Remedies(const ServedModels& served, const Machine& machine, const ServerArgs& launch)
        : served_(&served), sizer_(served, machine, launch.reserves), launch_(launch) {}

    [[nodiscard]] bool fits_as_it_is() const { return fits(sizer_.placed(launch_)); }

    std::vector<Remedy> all() && {
        offer_a_shorter_context();
        if (ggml_type(launch_.key_type)->block_elements == 1 && ggml_type(launch_.value_type)->block_elements == 1)
            offer("quantised_cache", "--cache-type-k q8_0 --cache-type-v q8_0",
                  [](ServerArgs& it) { it.key_type = it.value_type = "q8_0"; });
        offer("flash_attention", "--flash-attn on", [](ServerArgs& it) { it.flash_attention = true; });
        if (launch_.ubatch_size > 512)
            offer("smaller_ubatch", "--ubatch-size 512", [](ServerArgs& it) { it.ubatch_size = 512; });
        offer_to_keep_less();
        offer_less_for_images();
        offer_another_placement(false);
        if (found_.empty()) offer_another_placement(true);
        return std::move(found_);
    }

private:
    // A launch that nothing is proven for is no remedy.
    [[nodiscard]] bool fits(const Result<ServerPlan>& plan) const {
        return is_admitted(plan) && served_->why_unproven(plan->settings, launch_.draft).empty();
    }

    template <class Edit>
    void offer(std::string change, std::string flags, const Edit& edit) {
        ServerArgs changed = launch_;
        edit(changed);
        if (fits(sizer_.placed(changed))) found_.push_back({std::move(change), std::move(flags)});
    }

    void offer_a_shorter_context() {
        const auto shorter =
            sizer_.with_longest_context(launch_, launch_.sequence_context.value_or(launch_.context) - 1);
        if (!shorter || !fits(*shorter)) return;
        const CacheSettings& cache = shorter->settings.cache;
        found_.push_back({"shorter_context", launch_.sequence_context
                                                 ? fmt::format("--sequence-context {}", cache.context / cache.parallel)
                                                 : fmt::format("--context {}", cache.context)});
    }

    void offer_less_for_images() {
        if (served_->projector == nullptr) return;
        static constexpr std::uint64_t enough_tokens = 1024;
        if (launch_.projector.images.fewest_tokens <= enough_tokens)
            offer("smaller_images", fmt::format("--image-max-tokens {}", enough_tokens),
                  [](ServerArgs& it) { it.projector.images.most_tokens = enough_tokens; });
        offer("projector_on_the_host", "--no-mmproj-offload", [](ServerArgs& it) { it.projector.is_on_a_gpu = false; });
    }

    void offer_to_keep_less() {
        if (!launch_.cache_ram && !launch_.checkpoints) return;
        ServerArgs open = launch_;
        open.cache_ram = open.checkpoints = std::nullopt;
        const Result<ServerPlan> plan = sizer_.settled(open);
        if (!fits(plan)) return;
        found_.push_back({"less_saved_state", limits_in(*plan)});
    }

    static std::string limits_in(const ServerPlan& plan) {
        return fmt::format("--cache-ram {} --ctx-checkpoints {}", plan.limits.cache_ram, plan.limits.checkpoints);
    }

    void offer_another_placement(bool with_a_shorter_context) {
        ServerArgs open = launch_;
        open.gpu_layers = open.cpu_expert_layers = std::nullopt;
        open.tensor_split.clear();
        open.fit = true;
        open.wants_largest_context = with_a_shorter_context && !launch_.sequence_context;
        Result<ServerPlan> fitted = sizer_.settled(open);
        // What moves to the host may have room there only if the server keeps less.
        const bool keeps_less = !fits(fitted) && (open.cache_ram || open.checkpoints);
        if (keeps_less) {
            open.cache_ram = open.checkpoints = std::nullopt;
            fitted = sizer_.settled(open);
        }
        if (!fits(fitted)) return;
        const Placement& found = fitted->placement;
        std::string flags = fmt::format("--gpu-layers {} --n-cpu-moe {}", found.gpu_layers(), found.cpu_expert_layers);
        if (found.layers_by_gpu.size() > 1 && found.gpu_layers() > 0)
            flags += fmt::format(" --tensor-split {}", separated(found.layers_by_gpu, ","));
        if (open.wants_largest_context) flags += fmt::format(" --context {}", fitted->settings.cache.context);
        if (keeps_less) flags += ' ' + limits_in(*fitted);
        found_.push_back(
            {open.wants_largest_context ? "other_placement_and_shorter_context" : "other_placement", std::move(flags)});
    }

    const ServedModels* served_;
    Sizer sizer_;
    ServerArgs launch_;
    std::vector<Remedy> found_;
};

}  // namespace

std::vector<Remedy> remedies_for(const ServerPlan& denied, ServerArgs launch, ServedModels served,
                                 const Machine& machine) {
    launch.wants_largest_context = launch.wants_most_sequences = false;
    if (!launch.sequence_context) launch.context = denied.settings.cache.context;
    std::vector<Remedy> with_all_its_models = Remedies(served, machine, launch).all();
    if (served.projector == nullptr || !with_all_its_models.empty()) return with_all_its_models;

    served.projector = nullptr;
    served.tower = {};
    Remedies without(served, machine, launch);
    if (without.fits_as_it_is()) return {{"no_projector", "--no-mmproj"}};
    std::vector<Remedy> remedies = std::move(without).all();
    for (Remedy& remedy : remedies) remedy.flags += " --no-mmproj";
    return remedies;
}

}  // namespace loadproof::llama_cpp
