#include "laws/compare.hpp"
#include "render/pattern.hpp"
#include "subjects/hub_double.hpp"

namespace loadproof::laws {
namespace {

Outcome remote_equals_local(const Subject& subject, const Case& example) {
    const Trial trial(subject.parts.value(), example);
    // The quirks follow from the case alone, so that it replays.
    std::uint64_t bits = trial.image().tensor_bytes + trial.image().nodes.size();
    const auto one_in = [&bits](std::uint64_t odds) { return (bits = cases::scrambled(bits)) % odds == 0; };
    const HubDouble::Quirks quirks{
        .redirects = one_in(2), .ignores_range = one_in(4), .is_flaky = one_in(4), .page_size = one_in(2) ? 3U : 1000U};
    const auto hub = std::make_shared<HubDouble>(trial.image(), quirks);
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
