#include "case/published.hpp"

#include <set>

#include <gtest/gtest.h>

#include "case/model_facts.hpp"
#include "case/whole_model.hpp"
#include "case_file/validity.hpp"
#include "generate/claims.hpp"
#include "generate/generators.hpp"

namespace loadproof::cases {
namespace {

template <class Check>
void for_each_published_case(const Check& check) {
    for (const PublishedFamily& family : published_families()) {
        for (const PublishedModel& model : family.models) {
            for (const Form* form : family.forms) {
                SCOPED_TRACE(testing::Message() << model.name << " as " << form->name);
                check(model, *form, family.case_of(model, *form));
            }
        }
    }
}

TEST(Published, EachShapeIsAValidCaseInEachOfItsForms) {
    std::set<std::string_view> names;
    for_each_published_case([&](const PublishedModel& model, const Form& /*form*/, const Case& example) {
        names.insert(model.name);
        const Validity valid = check_validity(example);
        EXPECT_TRUE(valid) << valid.error();
        EXPECT_FALSE(model.source.empty());
    });
    EXPECT_GE(names.size(), 100U);
}

// The Hub counted these from the real files, so they judge the sizes and the outlines together.
TEST(Published, EachShapeHasAsManyParametersAsTheHubCounts) {
    for_each_published_case([](const PublishedModel& model, const Form& form, Case example) {
        if (model.parameters == 0 || (form.name != "bf16" && form.name != "Q8_0")) return;
        if (model.size("stores_its_head") > 0) example.decoder->body->is_tied = false;
        // A case has one shared expert.
        const std::uint64_t more_shared = std::max<std::uint64_t>(model.size("shared_experts"), 1) - 1;
        const std::uint64_t of_one = 3 * model.size("width") * model.size("expert");
        const std::uint64_t ours = parameters_of(example) + (more_shared * of_one * example.decoder->blocks.size());
        const double share = static_cast<double>(ours) / static_cast<double>(model.parameters);
        EXPECT_LT(share, 1.01);

        // It has no vision tower either. A real MTP block copies the embeddings, and many a GGUF leaves it out.
        const double least = model.size("mtp") > 0 ? 0.95 : 0.99;
        EXPECT_GT(share, model.size("tower") > 0 ? 0.8 : least);
    });
}

TEST(Published, AShapeThatChangesLosesItsName) {
    const PublishedFamily& family = published_families().front();
    const Case before = family.case_of(family.models.front(), *family.forms.front());
    Case changed = before;
    changed.decoder->body->has_tokenizer = true;
    keep_its_name_true(changed, before);
    EXPECT_EQ(changed.body()->published_as, family.models.front().name);
    changed.decoder->blocks.pop_back();
    keep_its_name_true(changed, before);
    EXPECT_EQ(changed.body()->published_as, "");
}

TEST(Claims, ANameInOneFormatClaimsItsTwinInTheOther) {
    Claims claims;
    EXPECT_TRUE(claims.cover(Format::gguf, "gemma3"));
    EXPECT_FALSE(claims.add("no-such-thing"));
    EXPECT_TRUE(claims.add("qwen3_moe"));
    EXPECT_TRUE(claims.cover(Format::gguf, "qwen3moe"));
    EXPECT_FALSE(claims.cover(Format::gguf, "qwen3"));
    EXPECT_FALSE(claims.cover(Format::safetensors, "qwen3"));
}

}  // namespace
}  // namespace loadproof::cases
