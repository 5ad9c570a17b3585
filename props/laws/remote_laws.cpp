#include "laws/compare.hpp"
#include "render/pattern.hpp"
#include "subjects/hub_double.hpp"

namespace loadproof::laws {
namespace {

Outcome remote_equals_local(const Subject& subject, const Case& example) {
    const Trial trial(subject.parts.value(), example);
    const std::uint64_t bits = cases::scrambled(trial.image().tensor_bytes + trial.image().nodes.size());
    const auto hub =
        std::make_shared<HubDouble>(trial.image(), HubDouble::Quirks{.redirects = (bits & 1U) != 0,
                                                                     .ignores_range = (bits & 6U) == 6,
                                                                     .is_flaky = (bits & 24U) == 24,
                                                                     .page_size = (bits & 32U) != 0 ? 3U : 1000U});

    const EstimateRequest request = request_for(example, trial.image());
    const Location location = TRY(answered(subject.parts->locate("hf:owner/name", hub, HubDouble::settings())));
    const cases::Answer remote = answer_of(subject.parts->estimate(*location.source, request));
    if (!hub->complaint().empty()) return fail(Fault::violation, "{}", hub->complaint());
    return compare_whole_answer(answer_of(trial.estimate()), remote);
}

}  // namespace

std::vector<Law> remote_laws() {
    using enum cases::DamageKind;
    Recipe on_the_hub{.formats = {cases::Format::safetensors, cases::Format::gguf}, .health = Recipe::Health::either};
    // A repository has files and nothing else.
    on_the_hub.excluded = cases::traits_from({index_dangling_link, index_link_loop, index_is_a_folder, index_is_a_fifo,
                                              index_unreadable, shard_dangling_link, shard_link_loop, shard_is_a_folder,
                                              shard_is_a_fifo, shard_unreadable});
    on_the_hub.excluded |= cases::traits_from({cases::Feature::named_link});
    on_the_hub.excluded |= cases::traits_from({shard_is_a_page, part_is_a_page});  // Sizes alone are listed.
    return {{"remote.equals_local",
             "a model on the Hub is sized as its download is, from its headers at one commit",
             on_the_hub,
             remote_equals_local,
             {"first_page_of_listing", Fault::undercount}}};
}

}  // namespace loadproof::laws
