// A capture is proven on generated cases, whose truth is known by construction.
#include "capture/capture.hpp"
#include "laws/compare.hpp"
#include "laws/law.hpp"
#include "subjects/trial.hpp"

namespace loadproof::laws {
namespace {

// A reading may say less than the construction does, but never something else.
Outcome reading_is_true(const cases::Answer& constructed, const cases::Answer& read) {
    if (compare_answer(read, constructed)) return {};
    return fail(Fault::violation, "the oracle's reading of a capture is wrong: {}",
                compare_answer(read, constructed).error().detail);
}

Outcome twin_gets_the_same_answer(const Subject& subject, const Case& example) {
    const Trial original(subject.parts.value(), example);
    const Case captured{.model = TRY(answered(capture::manifest_of(original.source(), original.image().named_file))),
                        .request = {.layout = example.request.layout}};
    const cases::Answer constructed = cases::true_estimate(example, original.image());
    TRY(reading_is_true(constructed, cases::true_estimate(captured, {})));
    return compare_whole_answer(constructed, Trial(subject.parts.value(), captured).answer());
}

}  // namespace

std::vector<Law> capture_laws() {
    using enum cases::Feature;
    Recipe recipe{.formats = {cases::Format::safetensors, cases::Format::gguf},
                  .health = Recipe::Health::either,
                  .reads_headers = true};
    // Flags are not captured. The oracle reads slowly, and a large index would only take its time.
    recipe.excluded = cases::traits_from({variant_chosen, default_variant, with_companion, bank_format, large_index,
                                          large_config, many_shards, vocabulary});
    return {{"capture.twin",
             "a capture's twin gets the model's answer, and the oracle reads no other in it",
             recipe,
             twin_gets_the_same_answer,
             {"own_files_only", Fault::undercount}}};
}

}  // namespace loadproof::laws
