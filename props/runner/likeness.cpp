#include "runner/likeness.hpp"

#include <algorithm>
#include <cctype>

#include "subjects/trial.hpp"

namespace loadproof::runner {
namespace {

std::string bare_words(std::string_view detail) {
    std::string words;
    for (const std::string_view word : split(detail, ' ')) {
        const bool has_a_digit = std::ranges::any_of(word, [](unsigned char c) { return std::isdigit(c) != 0; });
        if (!has_a_digit && !contains_any(word, "CHECKPOINT .safetensors .gguf")) words += word;
    }
    return words;
}

std::set<std::string_view> objections_to(cases::Case example) {
    if (example.manifest() == nullptr) return {};
    example.on_disk = false;
    const subjects::Parts reference;
    const Result<Estimate> estimate = subjects::Trial(reference, std::move(example)).estimate();
    if (!estimate) return {name_of(estimate.error().code)};
    std::set<std::string_view> doubts;
    for (const Doubt doubt : doubts_among(estimate->warnings)) doubts.insert(name_of(doubt));
    return doubts;
}

}  // namespace

bool have_like_words(const subjects::Failure& first, const subjects::Failure& second) {
    using enum subjects::Fault;
    const bool has_words = first.fault == crash || first.fault == false_refusal || first.fault == fail_open;
    return !has_words || bare_words(first.detail) == bare_words(second.detail);
}

Consistency::Consistency(const cases::Case& example) : objections_(objections_to(example)) {}

bool Consistency::is_kept_by(const cases::Case& candidate) const {
    return std::ranges::includes(objections_, objections_to(candidate));
}

}  // namespace loadproof::runner
