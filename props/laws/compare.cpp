#include "laws/compare.hpp"

#include "case/whole_model.hpp"
#include "core/text.hpp"

namespace loadproof::laws {
namespace {

Outcome compare_refusal(const cases::Answer& expected, const cases::Answer& got) {
    if (expected.refusal == got.refusal) return {};
    if (expected.refusal == cases::Answer::any_refusal && !got.refusal.empty()) return {};
    if (expected.refusal.empty()) return fail(Fault::false_refusal, "a healthy model was refused as {}", got.refusal);
    if (!got.refusal.empty())
        return fail(Fault::wrong_refusal, "refused as {}, not as {}", got.refusal, expected.refusal);

    const std::string code = expected.refusal == cases::Answer::any_refusal ? "" : " as " + expected.refusal;
    auto failure = fail(Fault::fail_open, "it gave a number where it must refuse{}", code);
    if (!got.counts.empty()) failure.error().got = got.counts.front().value;
    return failure;
}

}  // namespace

Outcome compare_count(std::string_view name, std::uint64_t expected, std::uint64_t got) {
    if (expected == got) return {};
    // Too small a room is not what "undercount" warns of.
    const bool is_a_need = (name.ends_with("_bytes") || name.ends_with("_stride")) && !name.contains("room");
    const Fault too_far = got < expected ? Fault::undercount : Fault::overcount;
    return std::unexpected(
        Failure{.fault = is_a_need ? too_far : Fault::violation,
                .detail = fmt::format("{} should be {}, but it gave {}", name, grouped(expected), grouped(got)),
                .expected = expected,
                .got = got});
}

bool is_beyond_the_oracle(const cases::Answer& expected, std::string_view refusal) {
    if (refusal.empty() || expected.none_for.empty()) return false;
    if (expected.has_none_for("weight_bytes")) return true;
    if (expected.has_none_for("cache_bytes") && refusal == "unsupported") return true;
    return has_word("mismatch incomplete_metadata over_limit overflow", refusal) ||
           (expected.has_none_for("verdict") && refusal == "unsupported");
}

Outcome compare_answer(const cases::Answer& expected, const cases::Answer& got) {
    if (is_beyond_the_oracle(expected, got.refusal)) return {};
    TRY(compare_refusal(expected, got));
    Outcome worst;
    for (const auto& [name, value] : expected.counts) {
        const auto count = got.count(name);
        Outcome outcome = count ? compare_count(name, value, *count) : fail(Fault::violation, "it gave no {}", name);
        if (!outcome && (worst || outcome.error().fault == Fault::undercount)) worst = std::move(outcome);
        if (!worst && worst.error().fault == Fault::undercount) break;
    }
    if (!worst || expected.verdict.empty() || expected.verdict == got.verdict) return worst;
    return fail(Fault::violation, "the verdict should be {}, but it gave {}", expected.verdict, got.verdict);
}

Outcome compare_whole_answer(const cases::Answer& expected, const cases::Answer& got) {
    TRY(compare_answer(expected, got));
    if (!expected.none_for.empty()) return {};
    for (const auto& [name, value] : got.counts) {
        if (!expected.count(name)) return fail(Fault::violation, "it gave {} as {}, which is not known", name, value);
    }
    return {};
}

std::unexpected<Failure> refused_wrongly(const Reply& reply) {
    return fail(Fault::false_refusal, "it refused a healthy checkpoint{}",
                reply.refusal.empty() ? "" : ", saying " + excerpt(reply.refusal));
}

Outcome unchanged_by(const Subject& subject, const Case& example, const Case& changed, std::string_view quantity) {
    const Reply before = TRY(subject.reply_on(example, quantity_named(quantity)));
    const Reply after = TRY(subject.reply_on(changed, quantity_named(quantity)));
    if (!before.count || !after.count) return refused_wrongly(before.count ? after : before);
    // Neither reply is the truth, so each may be off by a margin.
    const auto [less, more] = std::minmax(*before.count, *after.count);
    if (more - less > subject.can.tolerance.under.of(more) + subject.can.tolerance.over.of(more))
        return compare_count(quantity, *before.count, *after.count);
    if (before.layer_bytes == after.layer_bytes) return {};
    return fail(Fault::violation, "the same total is divided differently among the layers");
}

Outcome plan_is_true(const Subject& subject, const Case& example) {
    const Trial trial(subject.parts.value(), example);
    return compare_whole_answer(cases::true_answer(example, trial.image()), trial.answer());
}

Outcome estimate_is_true(const Subject& subject, const Case& example) {
    const Trial trial(subject.parts.value(), example);
    const Result<Estimate> estimate = trial.estimate();
    Outcome outcome = compare_whole_answer(cases::true_estimate(example, trial.image()), answer_of(estimate));
    if (!outcome && !estimate) outcome.error().detail += ": " + estimate.error().message;
    if (!outcome || !estimate || example.manifest() != nullptr || cases::is_judged_only(example)) return outcome;

    const std::string_view status = cases::true_banks_status(example);
    if (name_of(estimate->banks_status) == status) return {};
    return fail(Fault::violation, "the banks should be {}, but it gave {}", status, name_of(estimate->banks_status));
}

}  // namespace loadproof::laws
