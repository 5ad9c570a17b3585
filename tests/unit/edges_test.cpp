// The last input that is accepted, and the first that is not.
#include <filesystem>

#include <gtest/gtest.h>
#include <fmt/ranges.h>

#include "checkpoint/selection.hpp"
#include "core/size_text.hpp"
#include "core/text.hpp"
#include "formats/gguf_header.hpp"
#include "formats/lfs_pointer.hpp"
#include "formats/model_config.hpp"
#include "formats/safetensors_header.hpp"
#include "formats/safetensors_index.hpp"
#include "fuzz/targets/inputs.hpp"
#include "io/text_file.hpp"
#include "machine/proc_text.hpp"
#include "os/folder_source.hpp"
#include "render/gguf_writer.hpp"
#include "subjects/image_source.hpp"

namespace loadproof {
namespace {

using cases::GgufWriter;

Result<GgufHeader> header_with(const std::function<void(GgufWriter&)>& write,
                               std::vector<cases::GgufTensor> tensors = {}) {
    GgufWriter writer(false);
    write(writer);
    const cases::Image image{.nodes = {{"m", writer.finish({}, tensors, 32).file}}};
    return read_gguf_header(*subjects::ImageSource(image).open("m").value());
}

template <class T>
std::string_view end_of(const Result<T>& result) {
    return result ? "read" : name_of(result.error().code);
}

TEST(GgufEdges, ACountIsAnyIntegerButANegativeOne) {
    using enum GgufWriter::Type;
    for (const auto& [unsigned_type, signed_type, bits] :
         {std::tuple(u8, i8, 8U), {u16, i16, 16U}, {u32, i32, 32U}, {u64, i64, 64U}}) {
        const std::uint64_t top = std::uint64_t{1} << (bits - 1);
        const GgufMetadata keys = header_with([&](GgufWriter& writer) {
                                      writer.number("unsigned", unsigned_type, top);
                                      writer.number("largest", signed_type, top - 1);
                                      writer.number("negative", signed_type, top);
                                      writer.numbers("list", signed_type, std::array{top - 1, top});
                                      writer.number("real", bits == 64 ? f64 : f32, 1);
                                  })
                                      .value()
                                      .metadata;
        EXPECT_EQ(keys.count("unsigned"), top);
        EXPECT_EQ(keys.count("largest"), top - 1);
        for (const char* key : {"negative", "list", "real"}) EXPECT_FALSE(keys.count_for_layer(key, 0)) << key << bits;
    }
}

TEST(GgufEdges, OnlyShortStringsAndListsAreKept) {
    const GgufMetadata keys = header_with([](GgufWriter& writer) {
                                  writer.text("short", std::string(256, 'a'));
                                  writer.text("long", std::string(257, 'a'));
                                  writer.numbers("layers", GgufWriter::u8, std::vector<std::uint64_t>(16'384, 7));
                                  writer.numbers("more", GgufWriter::u8, std::vector<std::uint64_t>(16'385, 7));
                                  writer.numbers("tokenizer.types", GgufWriter::u8, std::vector<std::uint64_t>(1, 7));
                                  writer.number("real", GgufWriter::f32, 0);
                              })
                                  .value()
                                  .metadata;
    EXPECT_EQ(keys.text("short"), std::string(256, 'a'));
    EXPECT_FALSE(keys.text("long"));
    EXPECT_FALSE(keys.text("real"));
    EXPECT_EQ(keys.count_for_layer("layers", 16'383), 7);
    EXPECT_EQ(end_of(keys.count_for_layer("layers", 16'384)), "mismatch");
    EXPECT_FALSE(keys.count_for_layer("more", 0));
    EXPECT_FALSE(keys.count_for_layer("tokenizer.types", 0));
}

TEST(GgufEdges, WhatIsSkippedIsSkippedWhole) {
    using enum GgufWriter::Type;
    for (const auto type : {u8, i8, u16, i16, u32, i32, f32, boolean, u64, i64, f64}) {
        const auto header = header_with([type](GgufWriter& writer) {
            writer.numbers("tokenizer.a", type, std::array<std::uint64_t, 3>{1, 1, 1});
            writer.count("after", 7);
        });
        EXPECT_EQ(header.value().metadata.count("after"), 7) << +type;
    }
}

TEST(GgufEdges, ADeclaredCountMayReachItsLimit) {
    using fuzz::number_bytes;
    const auto end_after = [](std::uint64_t tensors, const std::string& value) {
        const std::string head =
            "GGUF" + number_bytes(3, 4) + number_bytes(tensors) + number_bytes(1) + number_bytes(1) + 'k' + value;
        const cases::Image image{.nodes = {{"m", {.head = head, .size = tensors > 0 ? 99 : (2_GiB).count()}}}};
        return end_of(read_gguf_header(*subjects::ImageSource(image).open("m").value()));
    };
    EXPECT_EQ(end_after(4'000'000, ""), "truncated");
    EXPECT_EQ(end_after(4'000'001, ""), "over_limit");

    const std::string strings = number_bytes(GgufWriter::array, 4) + number_bytes(GgufWriter::string, 4);
    EXPECT_EQ(end_after(1, strings + number_bytes(16'777'216)), "truncated");
    EXPECT_EQ(end_after(1, strings + number_bytes(16'777'217)), "over_limit");

    const std::string text = number_bytes(GgufWriter::string, 4);
    const std::uint64_t fills_the_header = (1_GiB).count() - 45;
    EXPECT_EQ(end_after(0, text + number_bytes(fills_the_header)), "read");
    EXPECT_EQ(end_after(0, text + number_bytes(fills_the_header + 1)), "over_limit");
}

TEST(GgufEdges, AVersionIsSwappedOnlyIfItsLowHalfIsZero) {
    for (const auto& [stored, shown] :
         {std::pair(0U, 0U), {0x0400'0000U, 4U}, {0x1'0000U, 256U}, {0x1'0001U, 0x1'0001U}, {0x8000U, 0x8000U}}) {
        TextFile file("m", "GGUF" + fuzz::number_bytes(stored, 4));
        EXPECT_TRUE(read_gguf_header(file).error().message.contains(fmt::format("version {};", shown))) << stored;
    }
}

// What reading a file costs, which no answer shows.
class MeteredFile final : public File {
public:
    explicit MeteredFile(cases::Node node) : File("f", Bytes::of(node.size).value()), node_(std::move(node)) {}

    Result<void> read(std::uint64_t offset, std::span<char> into) override {
        ++reads;
        bytes += into.size();
        node_.read(offset, into);
        return {};
    }

    std::uint64_t reads = 0;
    std::uint64_t bytes = 0;

private:
    cases::Node node_;
};

TEST(Reading, APlainHeaderOrIndexTakesOnePass) {
    std::string header = R"({"__metadata__":{"a":"b"})";
    std::string index = R"({"metadata": {"total_size": 0}, "weight_map": {"": "a")";
    for (int i = 0; i < 9000; ++i) {
        header += fmt::format(R"(,"t{}":{{"dtype":"U8","shape":[0,{}],"data_offsets":[0,0]}})", i, i % 3);
        index += fmt::format(",\n  \"t{}\": \"{}\"", i, i / 100);
    }
    MeteredFile shard(cases::Node::with_text(fuzz::number_bytes(header.size() + 1) + header + '}'));
    EXPECT_EQ(SafetensorsReader().read(shard).value().size(), 9000);
    EXPECT_EQ(shard.bytes, shard.size().count() + 1);

    MeteredFile map(cases::Node::with_text(index + "}}"));
    EXPECT_EQ(read_safetensors_index(map).value().tensor_count(), 9001);
    EXPECT_EQ(map.bytes, map.size().count());
    EXPECT_EQ(map.reads, map.size().divided_up(65'536).count());
}

TEST(Reading, AGgufHeaderTakesASmallWindowAndThenOneOf64Kibibytes) {
    for (const std::uint64_t tokens : {1U, 100'000U}) {
        GgufWriter writer(false);
        writer.tokens("tokens", tokens);
        MeteredFile file(writer.finish({}, std::array{cases::gguf_tensor("a", "I8", {1U << 30U})}, 32).file);
        const std::uint64_t header_bytes = read_gguf_header(file).value().tensors.begin()->offset;

        EXPECT_LE(file.reads, 4 + (header_bytes / 65'536));
        EXPECT_LE(file.bytes, header_bytes + std::clamp<std::uint64_t>(header_bytes, 4096, 65'536));
    }
}

TEST(FolderEdges, HoldsAtMost99999Shards) {
    cases::Image image;
    for (int i = 0; i < 99'999; ++i) image.add(fmt::format("{}.safetensors", i), {});
    subjects::ImageSource source(image);
    EXPECT_EQ(end_of(select_files(source, {})), "read");
    image.add("a.safetensors", {});
    EXPECT_EQ(end_of(select_files(source, {})), "over_limit");
}

TEST(GgufEdges, ARepeatedKeyMustAgreeInEveryByte) {
    const std::string text(140'000, 'a');
    const auto end_with = [&text](const std::string& second) {
        return end_of(header_with([&](GgufWriter& writer) {
            writer.text("k", text);
            writer.text("k", second);
            writer.count("after", 1);
        }));
    };
    EXPECT_EQ(end_with(text), "read");
    EXPECT_EQ(end_with(text + 'a'), "malformed_header");
    EXPECT_EQ(end_with(text.substr(1)), "malformed_header");
    // The type and the length come first, so the second step starts at 65,524.
    for (const std::size_t place : {0U, 65'523U, 65'524U, 139'999U}) {
        for (const char* other : {"A", "b"})
            EXPECT_EQ(end_with(std::string(text).replace(place, 1, other)), "malformed_header") << place;
    }
}

TEST(GgufEdges, KeysAndTensorsHaveTheirLimits) {
    const auto with_key = [](std::size_t length) {
        return end_of(header_with([length](GgufWriter& writer) { writer.count(std::string(length, 'k'), 1); }));
    };
    EXPECT_EQ(with_key(0), "malformed_header");
    EXPECT_EQ(with_key(131'072), "read");
    EXPECT_EQ(with_key(131'073), "over_limit");

    const auto with_keys = [](int count) {
        return end_of(header_with([count](GgufWriter& writer) {
            for (int i = 0; i < count; ++i) writer.number("k", GgufWriter::u8, 0);
        }));
    };
    EXPECT_EQ(with_keys(65'536), "read");
    EXPECT_EQ(with_keys(65'537), "over_limit");

    const auto with_tensor = [](std::size_t name_length, std::vector<std::uint64_t> shape) {
        return end_of(header_with([](GgufWriter&) {},
                                  {cases::gguf_tensor(std::string(name_length, 'n'), "I8", std::move(shape))}));
    };
    EXPECT_EQ(with_tensor(63, {2, 3, 5, 7}), "read");
    EXPECT_EQ(with_tensor(1, {0, INT64_MAX}), "read");
    EXPECT_EQ(with_tensor(1, {0, std::uint64_t{INT64_MAX} + 1}), "malformed_header");
}

TEST(SafetensorsEdges, AHeaderEndsAfterItsLengthUnlessThatIsRefused) {
    EXPECT_EQ(safetensors_header_end(fuzz::number_bytes(100'000'000) + "{"), 100'000'008);
    EXPECT_EQ(safetensors_header_end(fuzz::number_bytes(100'000'001) + "{"), 0);
    EXPECT_EQ(safetensors_header_end(fuzz::number_bytes(258, 2)), 266);
}

TEST(PointerEdges, APointerHasOneSizeAndAtMostAKibibyte) {
    const auto declared = [](std::string_view lines, std::size_t length = 0) {
        std::string text = "version https://git-lfs\n" + std::string(lines);
        text.resize(std::max(text.size(), length), '\n');
        TextFile file("p", text);
        return read_lfs_pointer(file);
    };
    EXPECT_EQ(declared("size 7\n", 1024), 7_B);
    EXPECT_EQ(declared("size 7\n", 1025), std::nullopt);
    for (const char* lines : {"", "size 7", "size \n", "size 7\nsize 7\n", "size x7\n", "size 7x\n"})
        EXPECT_EQ(end_of(declared(lines)), "lfs_pointer") << lines;
    EXPECT_EQ(end_of(declared("size 99999999999999999999\n")), "overflow");
}

TEST(ConfigEdges, ANumberOfNineteenDigitsIsText) {
    TextFile file(
        "c",
        R"({"a": 999999999999999999, "b": 1000000000000000000, "c": -1000000000000000000, "d": 0.00000000000000000001, "e": [[7, 8]], "f": NaN})");
    const ModelConfig config = ModelConfig::parse(file).value();
    EXPECT_EQ(config.count({"a"}), 999'999'999'999'999'999);
    EXPECT_EQ(config.text("b") + config.text("c") + config.text("d") + config.text("f"),
              "1000000000000000000-1000000000000000000NaN");
    EXPECT_EQ(config.count({"e/0/1"}), 8);
    EXPECT_EQ(config.count({"e/x", "e/1", "a/0"}), std::nullopt);
}

TEST(TextEdges, IsCutAndFoldedJustWhereItShouldBe) {
    EXPECT_EQ(excerpt(std::string(160, 'a')), '"' + std::string(160, 'a') + '"');
    EXPECT_EQ(excerpt('b' + std::string(160, 'a')), "\"b" + std::string(159, 'a') + "…\"");
    const std::vector<std::string> items{"a", "b", "c"};
    EXPECT_EQ(listed(items, 3) + "; " + listed(items, 2), "a, b, c; a, b and 1 more");
    EXPECT_EQ(counted(0, "a") + counted(1, "a") + counted(2, "a"), "0 as1 a2 as");
    EXPECT_TRUE(equal_ignoring_case("AZ", "az"));
    EXPECT_FALSE(equal_ignoring_case("@", "`") || equal_ignoring_case("[", "{"));
    EXPECT_EQ(in_binary_units(1_KiB) + in_binary_units(1023_KiB) + in_binary_units(1_MiB),
              "1.00 KiB1023.00 KiB1.00 MiB");

    TextFile file("t", "abc");
    std::string two(2, ' ');
    EXPECT_EQ(end_of(file.read(1, two)), "read");
    EXPECT_EQ(two, "bc");
    for (const std::uint64_t offset : {2U, 9U}) EXPECT_EQ(end_of(file.read(offset, two)), "truncated");
    EXPECT_EQ(end_of(check_size(file, 3)), "read");
    EXPECT_EQ(end_of(check_size(file, 2)), "over_limit");
}

TEST(MountEdges, OnlyWholeLinesAndWholeEscapesCount) {
    const auto folders = [](std::string_view lines, std::string path = "/a") {
        return fmt::to_string(fmt::join(cgroup_folders(lines, {.path = std::move(path)}), ","));
    };
    EXPECT_EQ(folders(R"(1 0 0:1 / /\134\089x101\04 - cgroup2 none rw)"), R"(/\\089x101\04/a,/\\089x101\04)");
    for (const char* line :
         {"1 0 0:1 / - cgroup2 none rw", "1 0 0:1 / /m - cgroup2 none", "1 0 0:1 /b /m - cgroup2 none rw",
          "1 0 0:1 / /m - cgroup none memory", "1 0 0:1 / /m - tmpfs none rw"})
        EXPECT_EQ(folders(line), "") << line;
    EXPECT_EQ(folders("1 0 0:1 / /m - cgroup2 none rw", "/../a"), "");
    EXPECT_EQ(folders("?\n1 0 0:1 /b /k - cgroup2 n rw\n1 0 0:1 /a /l - cgroup2 n rw\n1 0 0:1 / /m - cgroup2 n rw\n1 0 "
                      "0:1 / /n - cgroup2 n rw"),
              "/m/a,/m");
    EXPECT_TRUE(membership_in("0::/a\n1:memory:/b\n0::/c\n2:cpu:/d\n")->path == "/b");
}

TEST(FolderEdges, AFileAtTheRootHasTheRootForItsFolder) {
    for (const auto& entry : std::filesystem::directory_iterator("/")) {
        if (std::error_code unreadable; !entry.is_regular_file(unreadable)) continue;
        const Location location = locate(entry.path()).value();
        EXPECT_EQ(location.source->name(), "/");
        EXPECT_EQ(location.file, entry.path().filename());
        return;
    }
    GTEST_SKIP() << "there is no file in /";
}

}  // namespace
}  // namespace loadproof
