#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "case/types.hpp"
#include "core/size_text.hpp"
#include "core/text.hpp"
#include "os/arena.hpp"
#include "report/escape.hpp"

namespace loadproof {
namespace {

using cases::Wide;

// Near a power of two, where arithmetic goes wrong.
std::uint64_t edgy_number() {
    const auto shift = *rc::gen::resize(100, rc::gen::inRange(0U, 64U));
    return (std::uint64_t{1} << shift) + *rc::gen::element<std::uint64_t>(0, 1, 63, UINT64_MAX);
}

bool agrees(Tally tally, Wide truth) {
    const auto bytes = tally.bytes();
    return truth < Bytes::limit ? bytes && bytes->count() == truth : !bytes;
}

RC_GTEST_PROP(Tally, AgreesWithWiderArithmetic, ()) {
    const std::uint64_t a = edgy_number() % Bytes::limit;
    const std::uint64_t b = edgy_number();
    RC_ASSERT(agrees(Tally(a) + Tally(b), Wide{a} + b));
    RC_ASSERT(agrees(Tally(a) * b, Wide{a} * b));
    RC_ASSERT(agrees(round_up(Tally(b), 64_B), (Wide{b} + 63) / 64 * 64));
}

TEST(Tally, OverflowSticks) {
    EXPECT_FALSE((Tally(Bytes::limit) * 0).bytes());
    EXPECT_FALSE(round_up(Tally(Bytes::limit - 1), 3_B).bytes());
    EXPECT_EQ(exact(Tally(Bytes::limit), "a", "it").error().code, Code::overflow);
}

TEST(Bytes, SubtractionStopsAtZeroAndDivisionSaysHowItRounds) {
    EXPECT_EQ((100_MiB).minus_or_zero(457_MiB), 0_B);
    EXPECT_EQ((513_B).divided_down(512), 1_B);
    EXPECT_EQ((513_B).divided_up(512), 2_B);
    EXPECT_EQ((512_B).divided_up(512), 1_B);
}

TEST(Size, ReadsWhatPeopleType) {
    for (const char* text : {"15GiB", "15G", "15 gib", "15g", " 15Gi ", "15360MiB", "16106127360", "15.0 GiB"}) {
        EXPECT_EQ(parse_size(text), 15_GiB) << text;
    }
    EXPECT_EQ(parse_size("15GB"), 15'000'000'000_B);
    EXPECT_EQ(parse_size("1.5GiB"), 1536_MiB);
    EXPECT_EQ(parse_size(".1KiB"), 102_B);
    EXPECT_EQ(parse_size("9007199254740991B"), 9'007'199'254'740'991_B);
}

TEST(Size, RejectsTheRest) {
    for (const char* text :
         {"", "GiB", "-1", "1.5", "1.GiB", "1e9", "15 GiBs", "8PiB", "99999999999999999999", "0x10"}) {
        EXPECT_FALSE(parse_size(text)) << text;
    }
    EXPECT_TRUE(parse_size("1,5GiB").error().contains("comma"));
}

TEST(Text, GroupsDigitsAndLabelsUnitsTruly) {
    EXPECT_EQ(grouped(999), "999");
    EXPECT_EQ(grouped(1'179'648), "1,179,648");
    EXPECT_EQ(in_binary_units(1023_B), "1023 B");
    EXPECT_EQ(in_binary_units(21'155'816'224_B), "19.70 GiB");
}

RC_GTEST_PROP(Escape, LeavesNoControlCharacter, (const std::string& text)) {
    for (const std::string& escaped : {printable(text), json_string(text), xml_text(text)}) {
        RC_ASSERT(std::ranges::none_of(escaped, [](char c) { return (c >= 0 && c < ' ') || c == '\x7F'; }));
    }
}

TEST(Escape, KeepsTextAndShowsTheRest) {
    EXPECT_EQ(printable("模型\x1b[2J\xFF\xC2\x9B"), R"(模型\x1b[2J\xff\u009b)");
    EXPECT_EQ(json_string("\"\\\n\xED\xA0"), R"("\"\\\u000a\ufffd\ufffd")");
    EXPECT_EQ(xml_text("<a&'>"), "&#60;a&#38;&#39;&#62;");
    EXPECT_EQ(shell_word("it's $(x)"), R"x('it'\''s $(x)')x");
    EXPECT_EQ(shell_word("findings/a-1"), "findings/a-1");
}

TEST(Arena, KeepsEveryCopyWholeAndAligned) {
    Arena arena;
    std::vector<std::pair<std::string_view, std::span<const std::uint64_t>>> kept;
    // From nothing to more than a huge page, and small again.
    const auto lengths = std::to_array<std::size_t>({0, 1, 113, 7, 1024, 5000, 3, 40'000, 300'001, 2'100'000, 9});
    for (const std::size_t length : lengths) {
        const std::vector<std::uint64_t> numbers(length, length);
        const std::string_view text = arena.keep(std::string(length, 'x'));
        kept.emplace_back(text, arena.keep(std::span(numbers)));
    }
    for (std::size_t i = 0; i < kept.size(); ++i) {
        const auto [text, numbers] = kept[i];
        EXPECT_TRUE(text == std::string(lengths.at(i), 'x')) << i;
        EXPECT_TRUE(std::ranges::equal(numbers, std::vector<std::uint64_t>(lengths.at(i), lengths.at(i)))) << i;
        EXPECT_EQ(std::bit_cast<std::uintptr_t>(numbers.data()) % alignof(std::uint64_t), 0) << i;
    }
}

}  // namespace
}  // namespace loadproof
