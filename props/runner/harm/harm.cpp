#include "runner/harm/harm.hpp"

#include <algorithm>

#include "case/whole_model.hpp"
#include "case_file/validity.hpp"
#include "os/interrupt.hpp"

namespace loadproof::runner {
namespace {

constexpr std::uint64_t usual_context = 32'768;

// With the launch and the packaging of the other.
Case asked_like(const Case& other, Case model, bool has_extras) {
    cases::Decoder& decoder = *model.decoder;
    if (has_extras) cases::give_it_every_extra(model);
    if (other.body() != nullptr) decoder.body->has_tokenizer = other.body()->has_tokenizer;
    if (auto* gguf = std::get_if<cases::GgufModel>(&model.model); gguf != nullptr && other.gguf() != nullptr)
        gguf->projector_beside = other.gguf()->projector_beside;
    model.request.layout = other.request.layout;
    if (!other.serving) return model;

    model.request = other.request;
    cases::CacheRequest& asked = *model.request.cache;
    const std::uint64_t step = 256 * asked.parallel;
    const std::uint64_t context = std::min(std::max(usual_context, asked.context), decoder.trained_context);
    asked.context = (std::max(context / step, std::uint64_t{1}) * step) + (asked.context % step);
    cases::Serving& serving = model.serving.emplace(*other.serving);
    if (serving.gpu_layers) serving.gpu_layers = decoder.blocks.size() / 2;
    if (serving.cpu_expert_layers > 0) serving.cpu_expert_layers = decoder.blocks.size() / 2;
    return model;
}

// Of each family, the largest model that has the finding's causes, in the first form that has.
std::vector<Case> candidates_for(const Finding& finding, const cases::Recipe& recipe) {
    const bool has_extras = !recipe.excluded[cases::trait_of(cases::Feature::writers_extras)];
    const auto first_of = [&](const cases::PublishedFamily& family) -> std::optional<Case> {
        std::vector<const cases::PublishedModel*> models;
        models.reserve(family.models.size());
        for (const cases::PublishedModel& model : family.models) models.push_back(&model);
        std::ranges::stable_sort(models, std::greater(), &cases::PublishedModel::parameters);
        for (const cases::PublishedModel* model : models) {
            for (const cases::Form* form : family.forms_in(finding.example.format())) {
                Case example = asked_like(finding.example, family.case_of(*model, *form), has_extras);
                if (!cases::check_validity(example) || !finding.symptom().is_within(cases::traits_of(example)))
                    continue;
                if (recipe.admits(example)) return example;
                break;
            }
        }
        return std::nullopt;
    };
    std::vector<Case> candidates;
    for (const cases::PublishedFamily& family : cases::published_families()) {
        if (auto example = first_of(family)) candidates.push_back(std::move(*example));
    }
    return candidates;
}

// A fault with no cause, and which the plainest model lacks, is taken to be its architecture's.
bool would_show(const Finding& finding, const Case& example) {
    if (finding.causes.any()) return finding.symptom().is_within(cases::traits_of(example));
    return finding.example.decoder && finding.example.decoder->architecture == example.decoder->architecture;
}

std::optional<Harm> worst_of(std::span<const Case> examples, const Finding& finding, const Property& property) {
    std::optional<Harm> worst;
    for (const Case& example : examples) {
        if (is_interrupted()) throw Interrupted();
        const Outcome outcome = run_case(property, example).outcome();
        if (outcome) continue;
        const auto& [fault, detail, expected, got] = outcome.error();
        if (fault == Fault::timeout) break;
        if (fault != finding.failure.fault || !expected || !got) continue;
        Harm harm{example.body()->published_as, *expected, *got};
        if (example.serving) harm.context = example.request.cache->context;
        if (!worst || harm.bytes() > worst->bytes()) worst = std::move(harm);
    }
    return worst;
}

}  // namespace

void measure_harm(std::span<Finding* const> findings, std::span<const Property> properties) {
    for (Finding* finding : findings) {
        const Property& property = *std::ranges::find(properties, finding->property, &Property::name);
        const bool is_a_wrong_answer = finding->failure.expected && finding->failure.got && !finding->example.damage;
        const bool is_quick_to_ask = !property.subject.parts && !property.recipe.is_rehearsed;
        if (!finding->is_confirmed || !is_a_wrong_answer || !is_quick_to_ask || finding->example.launch) continue;

        if (finding->example.machine() != nullptr) continue;

        std::vector<Case> candidates = candidates_for(*finding, property.recipe);
        const auto shared = std::ranges::stable_partition(candidates, [&](const Case& example) {
            return std::ranges::none_of(findings, [&](const Finding* other) {
                return other != finding && other->group == finding->group && would_show(*other, example);
            });
        });
        finding->harm = worst_of({candidates.begin(), shared.begin()}, *finding, property);
        if (!finding->harm && shared.begin() == candidates.begin())
            finding->harm = worst_of(shared, *finding, property);
    }
}

}  // namespace loadproof::runner
