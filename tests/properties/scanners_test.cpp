// A quick scanner that gives up is only slower, so no law of the answers can tell that it has.
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "core/limits.hpp"
#include "draw.hpp"
#include "formats/json_guard.hpp"
#include "formats/plain_header.hpp"
#include "formats/plain_index.hpp"
#include "formats/string_run.hpp"
#include "io/text_file.hpp"

namespace loadproof::properties {
namespace {

using OrderedJson = nlohmann::ordered_json;

RC_GTEST_PROP(Scanners, ReadEveryHeaderThatTheLibraryWrites, ()) {
    OrderedJson tensors;
    std::uint64_t offset = 0;
    for (std::uint64_t count = between(1, 4); tensors.size() < count;) {
        std::vector<std::uint64_t> shape(between(0, 2));
        for (std::uint64_t& length : shape) length = one_in(2) ? 2 : of_any_magnitude(40);
        const std::uint64_t start = std::exchange(offset, offset + of_any_magnitude(56));
        tensors[text_of("a. ~", 0, 40) + std::to_string(tensors.size())] = {
            {"dtype", any_text({"BF16", "U8"})}, {"shape", shape}, {"data_offsets", {start, offset}}};
    }
    OrderedJson whole =
        one_in(2) ? OrderedJson::object() : OrderedJson{{"__metadata__", {{"format", "pt"}, {"a", "b"}}}};
    whole.update(tensors);
    std::string text = whole.dump() + std::string(between(0, 7), ' ');
    const bool is_changed = one_in(2);
    if (is_changed) text.replace(between(0, text.size() - 1), between(0, 1), text_of("0/:,\"\\}]\x1F", 0, 1));

    // Whatever it reads to the end is JSON, and says what a full parser reads there.
    PlainHeader header(text);
    OrderedJson read = OrderedJson::object();
    for (HeaderEntry entry; header.next(entry);) {
        read[std::string(entry.name)] = {{"dtype", entry.dtype},
                                         {"shape", std::vector(entry.shape.begin(), entry.shape.end())},
                                         {"data_offsets", {entry.start, entry.end}}};
    }
    HOLDS(header.is_finished() || is_changed);
    if (!header.is_finished()) return;
    OrderedJson parsed = OrderedJson::parse(text);
    parsed.erase("__metadata__");
    HOLDS(read == parsed && read.size() <= header.most_entries() + tensors.size());
}

RC_GTEST_PROP(Scanners, ReadEveryIndexThatPythonWrites, ()) {
    OrderedJson index{{"weight_map", OrderedJson::object()}};
    if (one_in(2)) index = {{"metadata", {{"total_size", 5}}}, {"weight_map", OrderedJson::object()}};
    const OrderedJson rest = index;
    for (std::uint64_t count = between(1, 4); index["weight_map"].size() < count;)
        index["weight_map"][text_of("a. ~", 0, 40) + std::to_string(between(0, 99))] = any_text({"a", "ab", "b"});
    TextFile file("index", index.dump(any_of({-1, 2})));
    PlainIndex scanner = PlainIndex::open(file).value().value();
    OrderedJson read;
    std::string last;
    for (PlainIndex::Entry entry; scanner.next(entry).value();) {
        read[std::string(entry.tensor)] = last = entry.file.value_or(last);
    }
    HOLDS(read == index["weight_map"] && OrderedJson::parse(scanner.all_but_the_map().value()) == rest);
}

RC_GTEST_PROP(Scanners, EndARunOfStringsWhereOneEnds, ()) {
    const bool is_swapped = one_in(2);
    const auto with_its_length = [is_swapped](const std::string& text) {
        const auto length = std::bit_cast<std::array<char, 8>>(is_swapped ? std::byteswap(text.size()) : text.size());
        return std::string(length.data(), length.size()) + text;
    };
    std::string decoys;
    for (std::uint64_t count = one_in(2) ? 0 : between(1, 40); count > 0; --count) decoys += with_its_length("x");
    std::string text;
    std::vector<std::size_t> ends{0};
    for (std::uint64_t count = between(0, 40); count > 0; --count) {
        text += with_its_length(one_in(16) ? decoys : std::string(between(1, 9), 't'));
        ends.push_back(text.size());
    }
    text.resize(text.size() - std::min(text.size(), between(0, 2)));
    const std::uint64_t most = one_in(2) ? between(0, 40) : 1'000'000;
    const StringRun run = whole_strings_in(text, most, is_swapped);
    const auto whole = static_cast<std::uint64_t>(std::ranges::upper_bound(ends, text.size()) - ends.begin()) - 1;
    HOLDS(run.strings <= std::min(most, whole) && run.bytes == ends.at(run.strings));
}

RC_GTEST_PROP(Scanners, FindTooDeepANestHoweverTheTextArrives, ()) {
    const std::size_t depth = limits::json_depth - between(0, 1);
    std::string text;
    for (std::size_t level = 0; level < depth; ++level)
        text += any_text({"[", "{", "[", "{"}) +
                (level + 2 < depth ? any_text({"", "[],", "{}", R"("[[\"{")", "~|Z"}) : "");
    const bool has_a_nul = depth < limits::json_depth && one_in(2);
    if (has_a_nul) text += '\0';
    JsonGuard guard;
    auto finding = JsonGuard::Finding::none;
    for (std::size_t length = 0; length < text.size() && finding == JsonGuard::Finding::none;) {
        length = std::min(text.size(), length + between(1, 200));
        finding = guard.look_at(std::string_view(text).substr(0, length));
    }
    using enum JsonGuard::Finding;
    HOLDS(finding == (has_a_nul ? nul : (depth == limits::json_depth ? too_deep : none)));
}

RC_GTEST_PROP(Scanners, NameTheLineWhereJsonWasBroken, ()) {
    const OrderedJson sound{{"a", {1, -2.5e30, true, nullptr}}, {"b\"#", {{"c", false}}}, {"d", OrderedJson::array()}};
    std::string text = sound.dump(1);
    HOLDS(!diagnose_json(text));
    const std::size_t end = text.find('\n', between(0, text.size() - 3));
    const auto line = std::ranges::count(text.substr(0, end), '\n') + 1;
    HOLDS(diagnose_json(text.substr(0, end)) == "it is cut short");
    HOLDS(diagnose_json(text + " {}").value().ends_with("after its end"));
    const auto [added, cause] = any_of<std::pair<const char*, const char*>>(
        {{" // a", "a comment"}, {" # a", "a comment"}, {" NaN", "\"NaN\""}, {" ,]", "a comma before"}});
    HOLDS(diagnose_json(text.insert(end, added)).value().starts_with(fmt::format("line {} has {}", line, cause)));
}

}  // namespace
}  // namespace loadproof::properties
