#include "laws/machine_laws.hpp"

#include "core/size_text.hpp"
#include "core/text.hpp"

namespace loadproof::laws {
namespace {

// A count that has wrapped round comes as the largest that there is.
std::string amount_in_words(std::uint64_t count) {
    if (count >= Bytes::limit - 1) return "8 PiB or more";
    return fmt::format("{} ({})", in_binary_units(Bytes::of(count).value()), grouped(count));
}

Outcome reads_within(const cases::Range& range, const Subject& subject, const Case& example, const Quantity& quantity) {
    const Reply reply = TRY(subject.reply_on(example, quantity));
    const std::string reading = reply.reading.empty() ? "" : "; " + reply.reading;
    if (!reply.count) {
        const bool has_no_gpu = quantity.name.starts_with("device") && !example.machine()->device_zero();
        if (has_no_gpu) return {};
        return fail(Fault::false_refusal, "it gave no count{}{}",
                    reply.refusal.empty() ? "" : ", saying " + excerpt(reply.refusal), reading);
    }
    const std::uint64_t got = *reply.count;
    const Tolerance& tolerance = subject.can.tolerance;
    const bool is_over = got > range.at_most + tolerance.over.of(range.at_most);
    if (!is_over && got + tolerance.under.of(range.at_least) >= range.at_least) return {};

    const std::uint64_t nearest = is_over ? range.at_most : range.at_least;
    auto failure =
        fail(is_over ? Fault::overcount : Fault::undercount, "{} is at {} {}, but it gave {}{}", quantity.name,
             is_over ? "most" : "least", amount_in_words(nearest), amount_in_words(got), reading);
    failure.error().expected = nearest;
    failure.error().got = got;
    return failure;
}

Law law_of_a_reading(std::string name, const Quantity& quantity) {
    return {.name = std::move(name),
            .statement = fmt::format("{} is read as what the process could really take", quantity.meaning),
            .recipe = {.formats = {cases::Format::machine}},
            .check = [quantity](const Subject& subject, const Case& example) {
                return reads_within(cases::true_range(*example.machine(), quantity.name), subject, example, quantity);
            }};
}

}  // namespace

Law machine_law(const Terms& terms) {
    const std::string group = fmt::format("machine.{}", terms.quantity.name);
    Law law = law_of_a_reading(group + ".in_range", terms.quantity);
    law.recipe.excluded = terms.can.without;
    law.has_an_opening = true;
    law.group = group;
    return law;
}

std::vector<Law> host_laws() {
    std::vector laws{law_of_a_reading("host.free", quantity_named("host_free_bytes")),
                     law_of_a_reading("host.total", quantity_named("host_total_bytes"))};
    laws[0].broken_by = {"ignores_cgroups", Fault::overcount};
    laws[1].broken_by = {"total_is_memtotal", Fault::overcount};
    return laws;
}

Outcome host_is_as_stored(const Subject& subject, const Case& example, const cases::Answer& expected) {
    for (const std::string name : {"host_free_bytes", "host_total_bytes"}) {
        const std::optional<std::uint64_t> most = expected.count(name);
        if (!most) continue;
        TRY(reads_within({expected.count("least_" + name).value_or(*most), *most}, subject, example,
                         quantity_named(name)));
    }
    return {};
}

}  // namespace loadproof::laws
