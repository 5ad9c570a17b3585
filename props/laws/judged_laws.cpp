#include "laws/judged_laws.hpp"

#include "case/outline.hpp"
#include "case/whole_model.hpp"
#include "laws/compare.hpp"
#include "laws/quantity_laws.hpp"

namespace loadproof::laws {
namespace {

cases::Recipe readable_by_llama_cpp() {
    using enum cases::Feature;
    cases::Recipe recipe{.formats = {cases::Format::gguf},
                         .size = cases::Recipe::Size::writable,
                         .reads_headers = true,
                         .whole = Recipe::Whole::drawn};
    recipe.excluded = cases::traits_from({big_endian, repeated_key, no_last_padding, on_disk, vocabulary, dense_weights,
                                          with_companion, draft_model, stated_cache, odd_part_names, ollama_name});
    return recipe;
}

// llama.cpp skips the last blocks of any model that says so, but a loader misses tensors where it knows of no such
// blocks, or where one is listed as recurrent.
bool has_a_stray_tail(const cases::Decoder& decoder) {
    const cases::Outline* outline = cases::outline_of(decoder.architecture);
    if (outline == nullptr || decoder.tail == 0) return false;
    for (std::size_t block = decoder.blocks.size() - decoder.tail; block < decoder.blocks.size(); ++block) {
        if (outline->has(cases::attends_by_period) && decoder.lists_pattern && decoder.lists(block)) return true;
    }
    return !outline->has_any(cases::skips_mtp | cases::mtp_blocks | cases::shares_tail);
}

// A case from before there were templates gets a body first, since llama.cpp loads only a whole model.
Outcome agrees_with_the_library(const Subject& judge, const Subject& subject, const Case& stored,
                                std::string_view quantity) {
    Case example = as_named_outside(cases::as_a_whole_model(stored));
    if (example.decoder && has_a_stray_tail(*example.decoder)) return {};
    // A real model may refuse the launch that was drawn for it, and its size does not depend on one.
    if (example.manifest() != nullptr && quantity == "tensor_bytes") example.request.cache.reset();
    const Reply ruling = TRY(judge.reply_on(example, quantity_named(quantity)));
    const Reply reply = TRY(subject.reply_on(example, quantity_named(quantity)));
    // Its graphs assert what no published model lacks, such as a sliding layer, or a step for each sequence.
    // With no indexer in any layer it divides by zero. A crash is no ruling either.
    if (ruling.refusal.contains("GGML_ASSERT") || ruling.refusal.contains("wait status"))
        return fail(Fault::no_answer, "llama.cpp aborted: {}", ruling.refusal);
    // If llama.cpp could not load a template, every launch would pass as a refusal on both sides.
    if (!ruling.count && example.body() != nullptr &&
        !TRY(judge.reply_on(example, quantity_named("tensor_bytes"))).count)
        return fail(Fault::violation, "llama.cpp does not load the template: {}", ruling.refusal);
    if (!ruling.count && !reply.count) return {};
    if (!ruling.count) return fail(Fault::fail_open, "it gave a number, but llama.cpp refused: {}", ruling.refusal);
    if (!reply.count) return refused_wrongly(reply);
    return compare_count(quantity, *ruling.count, *reply.count);
}

}  // namespace

Subject start_judge(const std::string& program) {
    return {.ask = [program, ask = start_adapter({.command = {program}, .timeout = std::chrono::seconds(60)}).ask](
                       const Question& question) {
        auto ruling = ask(question);
        if (ruling) return ruling;
        throw std::system_error(EPROTO, std::generic_category(),
                                fmt::format("{} gave no ruling ({})", program, ruling.error().detail));
    }};
}

std::vector<Law> judged_laws(const Subject& judge) {
    Law law{.name = "llama_cpp.model_size",
            .statement = "tensor_bytes is llama.cpp's model size",
            .recipe = readable_by_llama_cpp(),
            .broken_by = {"one_byte_short", Fault::undercount},
            .asks_a_judge = true,
            .engine = "llama.cpp",
            .group = "llama_cpp"};
    law.recipe.cache = Recipe::Cache::sized;
    law.recipe.manifests = Recipe::Manifests::with_an_answer;
    law.check = [judge](const Subject& subject, const Case& example) {
        return agrees_with_the_library(judge, subject, example, "tensor_bytes");
    };
    std::vector laws{law};

    law.statement = "the cache is what llama.cpp allocates, and refused where llama.cpp will not start";
    law.recipe.cache = Recipe::Cache::any;

    // llama.cpp's tools reject the odd types before its library sees them.
    law.recipe.excluded |= cases::traits_from({cases::Feature::missing_cache_key, cases::Feature::odd_cache_type});
    law.check = [judge](const Subject& subject, const Case& example) {
        return agrees_with_the_library(judge, subject, example, "cache_bytes");
    };
    law.name = "llama_cpp.any_cache";
    laws.push_back(law);

    law.recipe.manifests = Recipe::Manifests::none;
    for (const cases::Outline& outline : cases::all_outlines()) {
        law.name = fmt::format("llama_cpp.cache.{}", outline.name);
        law.recipe.architecture = outline.name;
        law.recipe.takes_judged_only = true;
        laws.push_back(law);
    }
    return laws;
}

}  // namespace loadproof::laws
