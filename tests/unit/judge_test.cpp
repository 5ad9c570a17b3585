#include <filesystem>
#include <fstream>
#include <set>

#include <gtest/gtest.h>

#include "case/outline.hpp"
#include "case/whole_model.hpp"
#include "core/text.hpp"
#include "engines/llama_cpp/architectures.hpp"
#include "laws/judged_laws.hpp"
#include "runner/generation.hpp"
#include "runner/stored_case.hpp"

namespace loadproof::laws {
namespace {

constexpr std::string_view kept_answers = LOADPROOF_SOURCE_DIR "/corpus/traces/caches";
constexpr std::size_t kept_for_each = 3;

std::string kept_path(std::string_view architecture, std::size_t number) {
    return fmt::format("{}/{}-{}.json", kept_answers, architecture, number);
}

std::string todays_build() { return fmt::format("llama.cpp {}", llama_cpp::build_number); }

TEST(Architectures, EachHaveARowAnOutlineAndKeptAnswers) {
    std::set<std::string_view> sized;
    std::set<std::string_view> outlined;
    for (const llama_cpp::Architecture& architecture : llama_cpp::all_architectures()) sized.insert(architecture.name);
    for (const cases::Outline& outline : cases::all_outlines()) outlined.insert(outline.name);
    EXPECT_EQ(sized, outlined);
    for (const std::string_view name : sized)
        EXPECT_EQ(runner::read_case_file(kept_path(name, kept_for_each)).value().judged_by, todays_build());
}

TEST(Outlines, NameTheLineThatIsAmiss) {
    for (const std::string_view line :
         {"traits slides", "matrix a.weight embeding", "f32 a", "count a 1 if (1", "tying", "list a 1"}) {
        try {
            std::ignore = cases::Outline::parse("new", line);
            ADD_FAILURE() << line;
        } catch (const std::invalid_argument& error) {
            EXPECT_TRUE(std::string_view(error.what()).starts_with(fmt::format("the outline of new, at '{}'", line)));
        }
    }
}

TEST(Outlines, CountAsCDoes) {
    const auto value_of = [](std::string_view text) { return cases::parse_expression(text, {})({}); };
    EXPECT_EQ(value_of("7-2-1+2*3%4"), 6);
    EXPECT_EQ(value_of("0 & 0 | 2 >= 2 ? min(9/2,max(1,5)) : 0"), 4);
    EXPECT_EQ(value_of("!(1 != 1) == 1 ? 0 ? 1 : 2 : 3"), 2);
}

TEST(ConfigTypes, AreOfTheArchitectureThatTheConverterMakesOfThem) {
    for (const cases::ConfigType& type : cases::all_config_types()) {
        const std::string name =
            fmt::format("{}{}", type.name, type.has(cases::ConfigType::wraps_its_text) ? "_text" : "");
        ASSERT_NE(llama_cpp::model_type_named(name), nullptr) << name;
        EXPECT_EQ(llama_cpp::model_type_named(name)->architecture, type.architecture);
    }
}

std::optional<std::uint64_t> ruling_on(const Subject& judge, const Case& example) {
    return judge.reply_on(cases::as_a_whole_model(example), quantity_named("cache_bytes")).value().count;
}

// The first short cases that llama.cpp starts with. Where it can, each has a plain file around its decoder.
void keep_answers(const Subject& judge, const Law& law) {
    for (std::uint64_t index = 0, kept = 0; kept < kept_for_each; ++index) {
        cases::Case example = runner::generate_case(law, 1, index).example;
        example.request = {.cache = example.request.cache};
        if (!cases::is_judged_only(example)) {
            example.model =
                cases::GgufModel{.geometry = {.hidden = 1, .intermediate = 1, .experts = 1, .layers = {{}}}};
            example.decoder->body.reset();
            example.decoder->weight_types.clear();
        }
        const auto ruling = ruling_on(judge, example);
        if (!ruling || example.decoder->blocks.size() < 4) continue;
        std::ofstream(kept_path(law.recipe.architecture, ++kept)) << cases::case_file_text(
            {.judged_by = todays_build(), .example = example, .expected = {.counts = {{"cache_bytes", *ruling}}}});
    }
}

// With LOADPROOF_REWRITE=1 it asks for them afresh.
TEST(KeptAnswers, AreLlamaCppsOwn) {
    const std::filesystem::path program =
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("llama_cpp_judge");
    if (!std::filesystem::exists(program)) GTEST_SKIP() << "llama.cpp is not installed; see scripts/judge-llama-cpp";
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
