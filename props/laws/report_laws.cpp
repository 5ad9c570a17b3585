// The laws of what is said beside the numbers, and of a source that fails.

#include "laws/compare.hpp"
#include "oracle/true_report.hpp"
#include "render/pattern.hpp"
#include "subjects/failing_source.hpp"

namespace loadproof::laws {
namespace {

Outcome warns_of_what_is_there(const Subject& subject, const Case& example) {
    const Trial trial(subject.parts.value(), example);
    const Estimate estimate = TRY(answered(trial.estimate()));
    const cases::TrueWarnings truth = cases::true_warnings(example, trial.image());
    for (const std::string_view code : truth.due) {
        if (std::ranges::count(estimate.warnings, code, &Warning::code) == 0)
            return fail(Fault::violation, "it did not warn of {}", code);
    }
    for (const auto& [code, message] : estimate.warnings) {
        if (!truth.due.contains(code) && !truth.allowed.contains(code))
            return fail(Fault::violation, "it warned of {} without cause: {}", code, message);
    }
    return {};
}

Outcome names_the_damaged_file(const Subject& subject, const Case& example) {
    const Result<Estimate> estimate = Trial(subject.parts.value(), example).estimate();
    if (estimate) return fail(Fault::fail_open, "it gave a number where it must refuse");
    const std::string& file = estimate.error().file;
    const std::string& message = estimate.error().message;
    const auto damaged = cases::damaged_file(example);
    if (message.starts_with(file) && file == damaged.value_or(file)) return {};
    return fail(Fault::violation, "the refusal should name {}: {}", damaged.value_or(file), message);
}

// tests/faults does this to every system call of a few cases. Here it is a few calls of every kind of case.
Outcome failed_call_changes_no_number(const Subject& subject, const Case& example) {
    const Trial trial(subject.parts.value(), example);
    const EstimateRequest request = request_for(example, trial.image());
    FailingSource sound(trial.source(), UINT64_MAX);
    const cases::Answer unfailed = answer_of(subject.parts->estimate(sound, request));

    if (sound.calls() == 0) return {};
    const std::uint64_t any_call =
        cases::scrambled(trial.image().tensor_bytes + trial.image().tensor_count) % sound.calls();
    for (const std::uint64_t call : {std::uint64_t{0}, any_call}) {
        FailingSource failing(trial.source(), call);
        const cases::Answer answer = answer_of(subject.parts->estimate(failing, request));
        if (answer.refusal != "io_error") TRY(compare_whole_answer(unfailed, answer));
    }
    return {};
}

}  // namespace

std::vector<Law> report_laws() {
    using enum cases::Format;
    using enum Recipe::Health;
    return {
        {"report.warnings",
         "it warns of what is there, and of nothing else",
         {.formats = {safetensors, gguf}},
         warns_of_what_is_there,
         {"never_warns", Fault::violation}},
        {"report.names_the_file",
         "a refusal names the damaged file",
         {.formats = {safetensors, safetensors, gguf, gguf, table}, .health = damaged},
         names_the_damaged_file,
         {"blames_the_folder", Fault::violation}},
        {"report.failed_call",
         "a failed stat, listing, open or read gives io_error or changes nothing",
         {.formats = {safetensors, safetensors, gguf, gguf, table},
          .health = either,
          .manifests = Recipe::Manifests::all},
         failed_call_changes_no_number,
         {"failed_stat_is_absent", Fault::wrong_refusal}},
    };
}

}  // namespace loadproof::laws
