#include "runner/finding_words.hpp"

#include <cmath>

#include "core/size_text.hpp"
#include "core/text.hpp"

namespace loadproof::runner {
namespace {

std::string_view what_is_counted(const Finding& finding) {
    for (const Quantity& quantity : all_quantities) {
        const bool is_asked = finding.property.contains(fmt::format(".{}.", quantity.name));
        if (is_asked || finding.failure.detail.starts_with(quantity.name)) return quantity.meaning;
    }
    return "the memory";
}

std::string what_is_wrong(const Finding& finding) {
    switch (finding.failure.fault) {
        case Fault::false_admission:
            if (finding.property.contains(rehearsal.name))
                return "The engine accepts a launch and then runs out of GPU memory";
            return "The estimator says that a model fits on GPUs that cannot hold it";
        case Fault::undercount: return fmt::format("The estimator gives too little for {}", what_is_counted(finding));
        case Fault::overcount: return fmt::format("The estimator gives too much for {}", what_is_counted(finding));
        case Fault::fail_open: return "The estimator gives a size for a checkpoint that cannot be loaded";
        case Fault::crash: return "The estimator crashes or gives no usable answer";
        case Fault::timeout: return "The estimator hangs";
        case Fault::not_monotone: return "The estimator turns from yes to no as a launch gets more room";
        case Fault::false_denial: return "The estimator says that a model does not fit on GPUs with ample room";
        case Fault::false_refusal:
            if (finding.example.machine() != nullptr)
                return fmt::format("The estimator cannot read {}", what_is_counted(finding));
            return "The estimator rejects a checkpoint that is sound";
        case Fault::wrong_refusal: return "The estimator rejects a checkpoint for the wrong reason";
        case Fault::violation:
        case Fault::no_answer: break;
    }
    return fmt::format("The estimator breaks the rule that {}", finding.statement);
}

// For a case that has no feature to blame.
std::string of_its_kind(const Case& example) {
    if (example.body() == nullptr) return "";
    if (example.gguf() != nullptr) return " for a model whose architecture is " + example.decoder->architecture;
    return " for a model whose type is " + example.body()->model_type;
}

std::string error_in_words(double ratio) {
    if (ratio == 0) return "nothing";
    if (ratio >= 10'000) return "over 10,000 times the right count";
    if (ratio >= 2) return fmt::format("{:.1f} times the right count", ratio);
    const double percent = 100 * std::abs(ratio - 1);
    const std::string share = percent < 0.1 ? "under 0.1" : fmt::format("{:.1f}", std::min(percent, 99.9));
    return fmt::format("{}% too {}", share, ratio < 1 ? "little" : "much");
}

}  // namespace

std::string summary_of(const Finding& finding) {
    const std::string wrong = what_is_wrong(finding);
    if (finding.origin != Finding::Origin::campaign) return wrong + '.';
    if (!finding.is_confirmed) return wrong + ", but not every time: it may keep state between questions.";

    // The damage is the cause that matters most, and then the kind of cache.
    using enum cases::Feature;
    const Traits damages = cases::all_damage_traits();
    const Traits of_a_cache =
        cases::traits_from({sliding_window, mla, recurrent_state, uncached_tail, quantised_cache, several_sequences});
    std::vector<std::string> clauses;
    for (const Traits& some : {damages, of_a_cache, ~damages & ~of_a_cache}) {
        for (std::size_t i = 0; i < cases::all_traits().size(); ++i) {
            if (some[i] && finding.causes[i]) clauses.push_back(cases::all_traits()[i].meaning);
        }
    }
    if (finding.is_plainest)
        return wrong + (finding.example.machine() != nullptr ? ", even on the plainest machine."
                                                             : ", even for the plainest model.");
    if (clauses.empty()) return wrong + of_its_kind(finding.example) + '.';

    // A case whose shrinking was cut short has many. The finding lists them all.
    const std::size_t most_clauses = finding.example.machine() != nullptr ? 7 : 4;
    if (const std::size_t all = clauses.size(); all > most_clauses) {
        clauses.resize(most_clauses - 1);
        clauses.push_back(fmt::format("the case has {} more features", all - clauses.size()));
    }
    std::string sentence = wrong + " when " + clauses.front();
    for (std::size_t i = 1; i < clauses.size(); ++i)
        sentence += (i + 1 < clauses.size() ? ", " : ", and ") + clauses[i];
    return sentence + '.';
}

std::string harm_in_words(const Finding& finding) {
    const auto& [model, expected, got, context] = finding.harm.value();
    const std::string launch = context ? fmt::format("{} at {}", model, counted(*context, "token")) : model;
    if (!Error::of(finding.failure, 0))
        return fmt::format("on the shape of {} it says {}", launch, got == 1 ? "yes" : "no");
    const auto in_units = [](std::uint64_t bytes) {
        return in_binary_units(Bytes::of(std::min(bytes, Bytes::limit - 1)).value());
    };
    return fmt::format("on the shape of {} it gave {} too {}, {} against {}", launch, in_units(finding.harm->bytes()),
                       got < expected ? "little" : "much", in_units(got), in_units(expected));
}

std::string impact_in_words(const Finding& finding) {
    std::string hits = counted(finding.impact.hits, "case") + " failed so";
    if (!finding.impact.worst_ratio) return hits;
    return fmt::format("{}; before shrinking, at worst it gave {}", hits, error_in_words(*finding.impact.worst_ratio));
}

std::vector<std::string> meanings_of(const Traits& traits) {
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < cases::all_traits().size(); ++i) {
        if (traits[i])
            lines.push_back(fmt::format("`{}`: {}", cases::all_traits()[i].name, cases::all_traits()[i].meaning));
    }
    return lines;
}

}  // namespace loadproof::runner
