#include "cli/variants.hpp"

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "report/text_report.hpp"

namespace loadproof::cli {
namespace {

struct VariantRow : VariantAnswer {
    std::string name;
    std::string model;
    std::optional<std::string> refusal;

    [[nodiscard]] std::optional<std::string_view> outcome() const {
        if (refusal) return "refused";
        return verdict.transform([](Verdict it) { return name_of(it); });
    }
};

std::string variants_text(const std::vector<VariantRow>& rows, Palette palette) {
    std::size_t width = std::string_view("variant").size();
    for (const VariantRow& row : rows) width = std::max(width, printable(row.name).size());
    const bool is_planned = std::ranges::any_of(rows, [](const VariantRow& row) { return row.verdict.has_value(); });
    const auto size = [](std::optional<Bytes> bytes) { return bytes ? in_binary_units(*bytes) : ""; };
    constexpr std::string_view of_a_plan = "{:>11}{:>13}{:>13}";

    std::string text = fmt::format("{:<{}}{:>13}", "variant", width, "weights");
    text += (is_planned ? fmt::format(of_a_plan, "context", "on GPUs", "on the host") : "") + '\n';
    for (const VariantRow& row : rows) {
        text += fmt::format("{:<{}}{:>13}", printable(row.name), width, size(row.weight_bytes));
        if (row.verdict)
            text += fmt::format(of_a_plan, row.context ? grouped(*row.context) : "-", size(row.device_bytes),
                                size(row.host_bytes));
        if (row.refusal) text += fmt::format("  {}: {}", palette(Tone::doubtful, "refused"), printable(*row.refusal));
        if (row.verdict)
            text += "  " + palette(tone_of(*row.verdict),
                                   row.verdict == Verdict::does_not_fit ? "does not fit" : name_of(*row.verdict));
        text += '\n';
    }
    return text;
}

}  // namespace

VariantAnswer VariantAnswer::of(const Estimate& estimate, const Plan& plan, std::optional<std::uint64_t> context) {
    Tally on_devices;
    Tally on_host;
    for (const Charge& charge : plan.allocations)
        (charge.place.memory == Memory::device ? on_devices : on_host) += charge.charged_bytes;
    return {estimate.weight_bytes, plan.verdict, context, on_devices.bytes(), on_host.bytes()};
}

Ending report_variants(Console& console, const ModelQuery& query, const AnswerVariant& answer) {
    std::vector<VariantRow> rows;
    std::optional<Stop> first_refusal;
    std::optional<Verdict> best;
    for (const Variant& variant : TRY(variants_of(query))) {
        const auto answered = answer(variant.query);
        if (!answered && !answered.error().refusal) return std::unexpected(answered.error());
        rows.push_back({answered.value_or(VariantAnswer()), variant.name, variant.query.model});
        if (answered) best = std::min(best.value_or(Verdict::does_not_fit), answered->verdict.value_or(Verdict::fits));
        if (!answered) rows.back().refusal = answered.error().message;
        if (!answered && !first_refusal) first_refusal = answered.error();
    }
    if (!best) return std::unexpected(first_refusal.value());
    std::ranges::stable_sort(rows, std::ranges::greater(), &VariantRow::weight_bytes);

    // One that could not be sized might have fitted.
    const Verdict verdict = first_refusal ? std::min(*best, Verdict::undecided) : *best;
    return console.report(
        exit_for(tone_of(verdict)), [&] { return variants_text(rows, console.palette()); },
        [&](JsonWriter& json) {
            json.objects("variants", rows, [&](const VariantRow& row) {
                json.field("name", row.name).field("weight_bytes", row.weight_bytes).field("verdict", row.outcome());
                json.field("context", row.context).field("device_bytes", row.device_bytes);
                json.field("host_bytes", row.host_bytes).field("model", row.model).field("reason", row.refusal);
            });
        });
}

}  // namespace loadproof::cli
