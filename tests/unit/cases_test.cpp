#include <gtest/gtest.h>

#include "case/model_facts.hpp"
#include "case_file/case_file.hpp"
#include "case_file/validity.hpp"
#include "generate/generators.hpp"
#include "render/pattern.hpp"
#include "runner/generation.hpp"

namespace loadproof::cases {
namespace {

template <class Check>
void for_generated_cases(std::uint64_t each, const Check& check) {
    for (const runner::Property& property : runner::properties_of()) {
        for (std::uint64_t index = 0; index < each; ++index)
            check(property, runner::generate_case(property, 5, index).example);
    }
}

TEST(CaseFile, ReadsBackWhatItWrote) {
    for_generated_cases(20, [](const runner::Property& property, const Case& example) {
        const CaseFile file{
            .law = property.name, .example = example, .expected = true_answer(example, render(example))};
        const auto parsed = parse_case_file(case_file_text(file));
        ASSERT_TRUE(parsed) << parsed.error();
        EXPECT_TRUE(*parsed == file) << case_file_text(file);
    });
}

std::string error_for(const std::string& shard_fields, const std::string& version = "1") {
    const auto parsed = parse_case_file(R"({"loadproof_case": )" + version + R"(, "expected": {"weight_bytes": 1},
        "safetensors": {"shards": [{"tensors": [{"name": "t", "dtype": "U8", "shape": [1]}], )" +
                                        shard_fields + "}]}}");
    return parsed ? "" : parsed.error();
}

TEST(CaseFile, SaysWhatIsWrongAndWhere) {
    EXPECT_EQ(error_for(R"("path": "a.safetensors")"), "");
    EXPECT_EQ(error_for(R"("path": 1)"), "safetensors.shards[0].path must be a string");
    EXPECT_EQ(error_for(R"("path": "a", "colour": 1)"), R"(safetensors.shards[0] has the unknown field "colour")");
    EXPECT_TRUE(error_for(R"("path": "a", "path": "b")").contains("repeats"));
    EXPECT_TRUE(error_for(R"("path": "a")", "2").contains("is version 2"));
    EXPECT_TRUE(error_for(R"("path": )" + std::string(100'000, '[')).contains("nests"));
}

TEST(CaseFile, HasNoPathThatLeavesItsFolder) {
    for (const std::string path : {"../a", "/tmp/a", "a/../../b", "a//b", "", "blobs/0", "a\\u0000"}) {
        EXPECT_TRUE(error_for(R"("path": ")" + path + '"').contains("a path must be plain")) << path;
    }
}

TEST(Generators, StayValidWhenTheirChoicesRunDry) {
    for (const laws::Law& law : laws::all_laws()) {
        const auto example =
            generate(law.recipe, [](std::uint64_t /*bound*/, const Site& /*site*/) { return std::uint64_t{0}; });
        EXPECT_TRUE(example && check_validity(*example)) << law.name;
    }
}

// A cycle of steps would use up the budget, and never reach the plainest case.
TEST(Shrinking, EndsByItselfAtOneFileAndOneLayer) {
    for_generated_cases(6, [](const runner::Property& property, const Case& example) {
        std::uint64_t steps = 0;
        const Case plainest =
            shrink_case({example}, property.recipe, 2000, [&steps](const Case&) { return ++steps > 0; });
        EXPECT_LT(steps, 2000) << property.name;
        if (plainest.machine() != nullptr) {
            EXPECT_EQ(*plainest.machine(), PhysicalMachine());
            return;
        }
        EXPECT_LE(plainest.safetensors() != nullptr ? plainest.safetensors()->shards.size()
                                                    : plainest.geometry()->layers.size(),
                  2);
    });
}

// A step that sets a size to a round figure could undo another for ever.
TEST(Shrinking, OfAMachineEndsWhateverFeatureItMustKeep) {
    const laws::Law& law = *laws::law_named("host.free");
    for (std::uint64_t index = 0; index < 300; ++index) {
        const Case example = runner::generate_case(law, 1, index).example;
        for (const std::string& name : names_of(traits_of(example))) {
            std::uint64_t steps = 0;
            std::ignore = shrink_case({example}, law.recipe, 1000, [&](const Case& plainer) {
                return ++steps > 0 && traits_of(plainer).test(trait_named(name).value());
            });
            ASSERT_LT(steps, 1000) << name << " in case " << index;
        }
    }
}

// Otherwise every damage would shrink to the first, and a list of known failures would hide the new ones.
TEST(Shrinking, KeepsTheDamage) {
    const laws::Law& law = *laws::law_named("index.damage_refused");
    for (std::uint64_t index = 0; index < 20; ++index) {
        const Drawn drawn = runner::generate_case(law, 1, index);
        EXPECT_TRUE(
            shrink_case(drawn, law.recipe, 300, [](const Case&) { return true; }).has(drawn.example.damage->kind));
    }
}

// Around a real model, only the oracle's reading says what the damage is. Here it is held to the one that was drawn.
TEST(Reading, FindsEachDamageThatIsDrawnAroundAModel) {
    for (const DamageFacts& damage : all_damages) {
        if (!damages_drawn_around_a_model()[trait_of(damage.kind)]) continue;
        const bool is_gguf = format_of(damage.scope) == Format::gguf;
        const Manifest real{.format = format_of(damage.scope),
                            .files = {{.path = is_gguf ? "model.gguf" : "model.safetensors",
                                       .kind = is_gguf ? ListedFile::Kind::gguf : ListedFile::Kind::safetensors,
                                       .tensors = {{"a", "F32", {64}}, {"b", "F32", {64}}, {"c", "F32", {64}}}}}};
        for (std::uint64_t seed = 0; seed < 20; ++seed) {
            std::uint64_t state = seed;
            Draw draw([&state](std::uint64_t bound, const Site&) { return scrambled(++state * 31) % bound; }, {});
            const Case damaged{.model = draw_around(draw, real, &damage)};
            EXPECT_EQ(names_of(traits_of(damaged) & all_damage_traits()), std::vector{std::string(damage.name)});
        }
    }
}

TEST(Pattern, IsTheSameHoweverItIsCut) {
    std::string whole(100, '\0');
    write_pattern(7, 3, whole);
    EXPECT_FALSE(whole.contains('\0'));
    for (std::size_t start = 0; start < whole.size(); ++start) {
        std::string piece(std::min<std::size_t>(start % 23, whole.size() - start), '\0');
        write_pattern(7, 3 + start, piece);
        EXPECT_EQ(piece, whole.substr(start, piece.size()));
    }
}

}  // namespace
}  // namespace loadproof::cases
