#include "fuzz/targets/bodies.hpp"
#include "runner/known_failures.hpp"
#include "subjects/protocol.hpp"

namespace loadproof::fuzz {

Checked fuzz_adapter_line(std::string_view input) {
    if (const auto hello = subjects::read_hello(input); hello && *hello) {
        TRY(require(!(*hello)->formats.empty() && !(*hello)->quantities.empty(), "a hello declares something to ask"));
    }
    for (const subjects::Quantity& quantity : subjects::all_quantities) {
        const auto reply = subjects::read_reply(input, 1, quantity);
        if (!reply || !*reply) continue;
        TRY(require((*reply)->count.value_or(0) < Bytes::limit, "a count can be reported exactly"));
        TRY(require(quantity.is_a_placement ? !(*reply)->count : !(*reply)->residency,
                    "a reply answers what was asked"));
        const auto to_another = subjects::read_reply(input, 2, quantity);
        TRY(require(to_another && !*to_another, "a reply answers one request only"));
    }
    if (const auto count = subjects::read_printed_count(input)) {
        TRY(require(subjects::read_printed_count(std::to_string(*count)) == count, "a printed count reads as itself"));
    }
    subjects::Tolerance tolerance;
    return require(!tolerance.add(input) || tolerance.under.share < 1,
                   "no tolerance lets every undercount pass by its share");
}

Checked fuzz_known_failures(std::string_view input) {
    const auto entries = runner::parse_known_failures(input);
    if (!entries) return require(!entries.error().empty(), "a rejection has a reason");
    for (const runner::KnownFailure& entry : *entries) {
        if (cases::size_of(entry.witness).tensors > 64) return {};
    }
    const std::string written = runner::known_failures_text(*entries);
    const auto again = runner::parse_known_failures(written);
    return require(again && again->size() == entries->size() && runner::known_failures_text(*again) == written,
                   "a list reads back as it was written");
}

}  // namespace loadproof::fuzz
