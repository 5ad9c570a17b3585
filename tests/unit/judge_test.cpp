#include <filesystem>
#include <fstream>
#include <set>

#include <gtest/gtest.h>

#include "case/families.hpp"
#include "case/whole_model.hpp"
#include "core/text.hpp"
#include "engines/llama_cpp/architectures.hpp"
#include "engines/llama_cpp/model_types.hpp"
#include "laws/judged_laws.hpp"
#include "runner/generation.hpp"
#include "runner/stored_case.hpp"

namespace loadproof::laws {
namespace {

constexpr std::string_view kept_answers = LOADPROOF_SOURCE_DIR "/corpus/llama.cpp-9222";
constexpr std::size_t kept_for_each = 3;

std::string kept_path(std::string_view architecture, std::size_t number) {
    return fmt::format("{}/{}-{}.json", kept_answers, architecture, number);
}

TEST(Architectures, AreEachJudgedAndDocumented) {
    std::multiset<std::string_view> sized;
    std::multiset<std::string_view> judged;
    for (const Family& family : all_families())
        std::ranges::copy(split(family.architectures, ' '), std::inserter(sized, sized.end()));
    for (const cases::Family& family : cases::all_families())
        std::ranges::copy(family.names(), std::inserter(judged, judged.end()));
    EXPECT_EQ(sized, judged);

    const std::string manual = runner::read_small_file(LOADPROOF_SOURCE_DIR "/docs/cache.md", 1U << 20U).value();
    for (const std::string_view name : sized) {
        EXPECT_TRUE(manual.contains(fmt::format("`{}`", name))) << name;
        EXPECT_EQ(runner::read_case_file(kept_path(name, kept_for_each)).value().judged_by, "llama.cpp 9222");
    }
    for (const ModelType& type : all_model_types()) {
        EXPECT_TRUE(sized.contains(type.architecture)) << type.architecture;
        for (const std::string_view name : split(type.names, ' '))
            EXPECT_TRUE(manual.contains(fmt::format("`{}`", name))) << name;
    }
}

TEST(ConfigTypes, EachHaveATemplateOfTheirArchitecture) {
    std::map<std::string_view, std::string_view> sized;
    std::map<std::string_view, std::string_view> generated;
    for (const ModelType& type : all_model_types()) {
        for (const std::string_view name : split(type.names, ' ')) sized[name] = type.architecture;
    }
    for (const cases::ConfigType& type : cases::all_config_types()) generated[type.name] = type.architecture;
    EXPECT_EQ(sized, generated);
}

std::optional<std::uint64_t> ruling_on(const Subject& judge, const Case& example) {
    return judge.reply_on(cases::as_a_whole_model(example), quantity_named("cache_bytes")).value().count;
}

// The first short cases that llama.cpp starts with, each with a plain file around its decoder.
void keep_answers(const Subject& judge, const Law& law) {
    for (std::uint64_t index = 0, kept = 0; kept < kept_for_each; ++index) {
        cases::Case example = runner::generate_case(law, 1, index).example;
        example.model = cases::GgufModel{.geometry = {.hidden = 1, .intermediate = 1, .experts = 1, .layers = {{}}}};
        example.request = {.cache = example.request.cache};
        example.decoder->body.reset();
        example.decoder->weight_types.clear();
        const auto ruling = ruling_on(judge, example);
        if (!ruling || example.decoder->blocks.size() < 4) continue;
        std::ofstream(kept_path(law.recipe.architecture, ++kept)) << cases::case_file_text(
            {.judged_by = "llama.cpp 9222", .example = example, .expected = {.counts = {{"cache_bytes", *ruling}}}});
    }
}

// With LOADPROOF_REWRITE=1 it asks for them afresh.
TEST(KeptAnswers, AreLlamaCppsOwn) {
    const std::filesystem::path program =
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("llama_cpp_judge");
    if (!std::filesystem::exists(program)) GTEST_SKIP() << "llama.cpp is not installed; see scripts/install-peers";
    const Subject judge = start_judge(program);
    for (const Law& law : judged_laws(judge)) {
        if (std::getenv("LOADPROOF_REWRITE") != nullptr && !law.recipe.architecture.empty()) keep_answers(judge, law);
    }
    const std::vector<std::string> paths = runner::case_paths_in(std::string(kept_answers)).value();
    for (const std::string& path : paths) {
        const cases::CaseFile file = runner::read_case_file(path).value();
        EXPECT_EQ(ruling_on(judge, file.example), file.expected.count("cache_bytes")) << path;
    }
}

}  // namespace
}  // namespace loadproof::laws
