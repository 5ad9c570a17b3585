#include <csignal>
#include <filesystem>
#include <fstream>

#include <gtest/gtest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/gguf_header.hpp"
#include "formats/json_guard.hpp"
#include "formats/plain_header.hpp"
#include "formats/plain_index.hpp"
#include "formats/safetensors_index.hpp"
#include "formats/string_run.hpp"
#include "io/text_file.hpp"
#include "os/folder_source.hpp"
#include "os/interrupt.hpp"
#include "render/gguf_writer.hpp"
#include "subjects/scratch_folder.hpp"

// A quick scanner that gives up is only slower, so no law can tell that it has.
namespace loadproof {
namespace {

std::string with_its_length(const std::string& text, bool is_swapped) {
    const std::uint64_t length = is_swapped ? std::byteswap(std::uint64_t{text.size()}) : text.size();
    const auto bytes = std::bit_cast<std::array<char, sizeof length>>(length);
    return std::string(bytes.data(), bytes.size()) + text;
}

TEST(StringRun, GoesToTheLastWholeStringOrToTheCount) {
    for (const bool is_swapped : {false, true}) {
        std::string text;
        for (int i = 0; i < 100; ++i) text += with_its_length("token", is_swapped);
        const std::string_view cut = std::string_view(text).substr(0, text.size() - 1);
        EXPECT_EQ(whole_strings_in(text, 1'000'000, is_swapped).strings, 100);
        EXPECT_EQ(whole_strings_in(cut, 1'000'000, is_swapped).bytes, 99 * 13);
        EXPECT_EQ(whole_strings_in(text, 70, is_swapped).bytes, 70 * 13);
    }
}

TEST(StringRun, IsNotMisledByAStringThatHoldsStrings) {
    for (const bool is_swapped : {false, true}) {
        std::string decoys;
        for (int i = 0; i < 50; ++i) decoys += with_its_length("x", is_swapped);
        const std::string first = with_its_length("first", is_swapped);
        const StringRun run = whole_strings_in(first + with_its_length(decoys, is_swapped), 1'000'000, is_swapped);
        EXPECT_EQ(std::pair(run.strings, run.bytes), std::pair(std::uint64_t{1}, first.size()));
    }
}

TEST(PlainHeader, ReadsAllThatTheLibraryWrites) {
    const std::vector<std::vector<std::uint64_t>> shapes{{2, 3}, {1'234'567'890}, {2, 3}, {}, {2, 3}, {2, 3}};
    const std::vector<std::uint64_t> offsets{
        0, 9, 90, 90, 900'000'000'000, 987'654'321'098'765'432, 999'999'999'999'999'999};
    std::string text = R"({"__metadata__":{"format":"pt","a":"b"})";
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        text += fmt::format(R"(,"a tensor~{}":{{"dtype":"BF16","shape":[{}],"data_offsets":[{},{}]}})", i,
                            fmt::join(shapes[i], ","), offsets[i], offsets[i + 1]);
    }
    text += "}  ";

    PlainHeader header(text);
    EXPECT_EQ(header.most_entries(), shapes.size() + 2);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        HeaderEntry entry;
        EXPECT_FALSE(header.is_finished());
        ASSERT_TRUE(header.next(entry)) << i;
        EXPECT_EQ(entry.name, fmt::format("a tensor~{}", i));
        EXPECT_EQ(entry.dtype, "BF16");
        EXPECT_TRUE(std::ranges::equal(entry.shape, shapes[i])) << i;
        EXPECT_EQ(std::pair(entry.start, entry.end), std::pair(offsets[i], offsets[i + 1]));
    }
    EXPECT_TRUE(header.is_finished());
}

TEST(PlainHeader, TakesAnyStartAndOnlyJsonNumbers) {
    const auto start_of = [](std::string_view number) -> std::optional<std::uint64_t> {
        const std::string text = fmt::format(R"({{"a":{{"dtype":"U8","shape":[],"data_offsets":[{},1]}}}})", number);
        HeaderEntry entry;
        return PlainHeader(text).next(entry) ? std::optional(entry.start) : std::nullopt;
    };
    EXPECT_EQ(start_of("70"), 70);
    for (const char* number : {"", "07", "-7", "7.0", "7/", "7:", "1000000000000000000"})
        EXPECT_FALSE(start_of(number)) << number;
}

// Null where the scanner gives up.
std::optional<std::string> scanned(const std::string& text) {
    TextFile file("index", text);
    auto index = PlainIndex::open(file).value();
    if (!index) return std::nullopt;
    std::string entries;
    for (PlainIndex::Entry entry; index->next(entry).value();)
        entries += fmt::format("{}={} ", entry.tensor, entry.file.value_or("same"));
    return index->all_but_the_map().transform([&entries](const std::string& rest) { return entries + rest; });
}

TEST(PlainIndex, ReadsWhatPythonWrites) {
    EXPECT_EQ(scanned(R"({"weight_map":{"a":"x","b":"x","c":"y"},"m":1})"),
              R"(a=x b=same c=y {"weight_map":{},"m":1})");
    std::string text = "{\n  \"weight_map\": {\n";
    std::string expected;
    for (int i = 0; i < 20'000; ++i) {
        text += fmt::format("    \"t{}\": \"x\",\n", i);
        expected += fmt::format("t{}={} ", i, i == 0 ? "x" : "same");
    }
    EXPECT_TRUE(scanned(text + "    \"z\" : \"y\"\n  }\n}\n") == expected + "z=y {\n  \"weight_map\": {}\n}\n");
}

// Over a MiB, with `middle` as an entry just past the middle.
std::string long_index(std::string_view middle) {
    std::string text = R"({"weight_map": {)";
    for (int i = 0; i < 40'000; ++i) {
        if (i == 20'000) text += middle;
        text += fmt::format(R"("tensor.number.{:05}": "file-{}", )", i, i / 3000 % 7);
    }
    return text + R"("z": "file-0"}, "metadata": {"total_size": 5}})" + std::string(middle.size() + 40, ' ');
}

std::string all_of_index(const std::string& text, bool is_thread_safe) {
    TextFile file("index.json", text);
    const Result<SafetensorsIndex> index = read_safetensors_index(file, is_thread_safe);
    if (!index) return index.error().message;
    std::string all = fmt::format("{} {}", index->total_size.value_or(0), index->files);
    for (const auto& names : index->tensors_by_file) {
        for (const HashedName& name : names) all += name.text;
        all += '\n';
    }
    return all;
}

TEST(PlainIndex, ItsHalvesMeet) {
    TextFile file("index.json", long_index(""));
    PlainIndex front = PlainIndex::open(file).value().value();
    PlainIndex back = front.split_off_second_half().value().value();
    std::size_t entries = 0;
    for (PlainIndex::Entry entry; front.next(entry).value() || back.next(entry).value();) ++entries;
    EXPECT_EQ(entries, 40'001);
    EXPECT_TRUE(front.has_met_second_half() && back.all_but_the_map());
}

TEST(PlainIndex, TwoThreadsReadWhatOneReads) {
    const std::string blanks(300, ' ');
    for (const std::string& middle :
         {std::string(), blanks + R"(", ": "file-9", )", blanks + R"("a": "b" "c", )", blanks + R"("a\", \"": "b", )",
          blanks + R"("a": "b"}, "other": {"c": "d", )", std::string(R"("tensor.number.00001": "file-1", )"),
          std::string(R"("tensor.number.39999": "file-1", )")}) {
        const std::string text = long_index(middle);
        EXPECT_TRUE(all_of_index(text, true) == all_of_index(text, false)) << middle;
    }
}

TEST(PlainIndex, GivesUpOnAnythingElse) {
    for (const char* text :
         {R"({})", R"({"weight_map" {"a":"x"}})", R"({"weight_map":["a":"x"}})", R"({"weight_map":{}})",
          R"({"weight_map":{"a":"x",}})", R"({"weight_map":{"a":"x" "b":"x"}})", R"({"weight_map":{"a" "x"}})",
          R"({"weight_map":{"a\n":"x"}})", "{\"weight_map\":{\"a\n\":\"x\"}}", R"({"weight_map":{"a":"x)",
          R"({"weight_map":{"a":"x"},"weight_map":{}})"}) {
        EXPECT_EQ(scanned(text), std::nullopt) << text;
    }
}

TEST(JsonGuard, FindsDepthWhereverItStarts) {
    const std::string shallow = R"([["\"[", {}], )" + std::string(200, ' ');
    for (const auto& [depth, finding] :
         {std::pair(62U, JsonGuard::Finding::none), {63U, JsonGuard::Finding::too_deep}}) {
        JsonGuard guard;
        std::string text = shallow + R"("]", )";
        EXPECT_EQ(guard.look_at(text), JsonGuard::Finding::none);
        text += std::string(depth, '[') + std::string(200, ' ');
        EXPECT_EQ(guard.look_at(text), finding);
    }
}

TEST(JsonGuard, TakesSiblingsForNoDepth) {
    std::string text = "[";
    for (int i = 0; i < 100; ++i) text += "{}, [], ";
    EXPECT_EQ(JsonGuard().look_at(text), JsonGuard::Finding::none);
}

TEST(GgufKeys, MayTakeSixteenMebibytesAndNoMore) {
    cases::GgufWriter writer(false);
    for (int i = 0; i < 128; ++i) writer.count(fmt::format("{:131072}", i), 0);
    const auto refusal = [&writer] {
        const cases::Node node = writer.finish({}, {}, 1).file;
        TextFile file("m.gguf", node.head);
        const auto header = read_gguf_header(file);
        return header ? std::nullopt : std::optional(header.error().code);
    };
    EXPECT_EQ(refusal(), std::nullopt);
    writer.count("k", 0);
    EXPECT_EQ(refusal(), Code::over_limit);
}

TEST(LocalFile, SaysWhereAFileThatShrankEnds) {
    const subjects::ScratchFolder folder;
    std::ofstream(folder.path() / "a") << "12345";
    FolderSource source(folder.path());
    const auto file = source.open("a").value();
    std::filesystem::resize_file(folder.path() / "a", 1);
    EXPECT_TRUE(
        read_start(*file, 5).error().message.starts_with("a: it had 5 bytes when opened, but now ends before byte 2."));
}

// The work notices the signal, says so, and then ends by it; or goes on, where the signal was being ignored.
[[noreturn]] void work_through(int signal, void (*disposition)(int)) {
    (void)std::signal(signal, disposition);
    defer_interrupts();
    (void)std::raise(signal);
    fmt::print(stderr, "{}", is_interrupted() ? "noticed" : "unnoticed");
    deliver_interrupt();
    std::_Exit(0);
}

TEST(InterruptDeathTest, IsDeferredUnlessItIsIgnored) {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP})
        EXPECT_EXIT(work_through(signal, SIG_DFL), testing::KilledBySignal(signal), "^noticed");
    EXPECT_EXIT(work_through(SIGHUP, SIG_IGN), testing::ExitedWithCode(0), "^unnoticed");
}

}  // namespace
}  // namespace loadproof
