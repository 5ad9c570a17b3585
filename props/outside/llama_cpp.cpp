#include "outside/llama_cpp.hpp"

#include "case/families.hpp"
#include "case/model_facts.hpp"
#include "core/text.hpp"
#include "laws/judge.hpp"
#include "laws/trial.hpp"
#include "render/write_image.hpp"

namespace loadproof::outside {
namespace {

cases::Recipe readable_by_llama_cpp() {
    using enum cases::Feature;
    cases::Recipe recipe{
        .formats = {cases::Format::gguf}, .size = cases::Recipe::Size::writable, .reads_headers = true};
    for (const cases::Feature feature : {big_endian, repeated_key, no_last_padding, on_disk, vocabulary, dense_weights,
                                         with_companion, draft_model, stated_cache, odd_part_names, ollama_name}) {
        recipe.excluded.set(cases::trait_of(feature));
    }
    // These are newer than the pinned build.
    for (const std::string_view type : {"Q2_0", "F8_E4M3"}) recipe.excluded.set(cases::trait_of_ggml_type(type));
    return recipe;
}

laws::Outcome as_ruled(std::string_view count, const LlamaCpp::Ruling& ruling, const cases::Answer& answer) {
    if (ruling) return laws::judge_answer({.counts = {{std::string(count), *ruling}}}, answer);
    if (!answer.refusal.empty()) return {};
    return laws::fail(laws::Fault::fail_open, "it gave a number, but llama.cpp {}", ruling.error());
}

}  // namespace

LlamaCpp::Ruling LlamaCpp::cache_bytes(const cases::Case& example) {
    const cases::CacheRequest& asked = *example.request.cache;
    const std::uint64_t batch = std::max<std::uint64_t>(asked.ubatch, 2048);
    return ask(example, fmt::format("cache {} {} {} {} {:d} {:d} {} {}", asked.context, asked.parallel, batch,
                                    asked.ubatch, asked.kv_unified, asked.swa_full,
                                    cases::ggml_type_named(asked.type_k).id, cases::ggml_type_named(asked.type_v).id));
}

LlamaCpp::Ruling LlamaCpp::model_size(const cases::Case& example) { return ask(example, "size"); }

LlamaCpp::Ruling LlamaCpp::ask(const cases::Case& example, const std::string& question) {
    // A forked copy of another process's child is not ours to stop.
    if (child_ && !child_->is_ours()) inherited_.push_back(child_.release());
    if (!child_) child_ = std::make_unique<Child>(std::span(&program_, 1), Child::Input::lines);

    const laws::ScratchFolder folder;
    cases::write_image(cases::render(example), folder.path());
    child_->send(fmt::format("{} {}", question, (folder.path() / cases::part_name(*example.gguf(), 0)).native()));
    std::string reply;
    const auto ended = child_->wait(std::chrono::seconds(60), [&reply](std::string_view line) {
        reply = line;
        return true;
    });
    if (reply.starts_with("refused ") || reply.starts_with("failed ")) return std::unexpected(reply);
    if (const auto bytes = reply.starts_with("bytes ") ? parse_digits(reply.substr(6)) : std::nullopt) return *bytes;
    const std::string why = (ended ? excerpt(reply) : ended.error().detail) + child_->last_words();
    child_.reset();
    throw std::system_error(EPROTO, std::generic_category(),
                            fmt::format("{} gave no ruling ({})", excerpt(program_), why));
}

std::vector<runner::Property> judged_properties(const laws::Subject& subject, const std::shared_ptr<LlamaCpp>& judge) {
    runner::Property property{.name = "llama_cpp.model_size",
                              .statement = "tensor_bytes is llama.cpp's model size",
                              .recipe = readable_by_llama_cpp(),
                              .group = "llama_cpp",
                              .asks_another_process = true};
    property.recipe.cache = cases::Recipe::Cache::sized;
    property.recipe.architecture = "llama";
    property.recipe.has_all_tensors = true;
    property.judge = [subject, judge](const cases::Case& example) {
        return as_ruled("tensor_bytes", judge->model_size(example), laws::Trial(subject, example).answer());
    };
    std::vector properties{property};

    property.statement = "the cache is what llama.cpp allocates, and refused where llama.cpp will not start";
    property.recipe.cache = cases::Recipe::Cache::any;
    property.recipe.has_all_tensors = false;
    property.recipe.excluded.set(cases::trait_of(cases::Feature::missing_cache_key));
    // llama.cpp's tools reject these types before its library sees them.
    property.recipe.excluded.set(cases::trait_of(cases::Feature::odd_cache_type));
    property.judge = [older = laws::as_of_build(subject, Build::older), judge](const cases::Case& example) {
        return as_ruled("cache_bytes", judge->cache_bytes(example), laws::Trial(older, example).answer());
    };
    for (const cases::Lineage& lineage : cases::all_lineages()) {
        for (const std::string_view architecture : lineage.names()) {
            property.name = fmt::format("llama_cpp.cache.{}", architecture);
            property.recipe.architecture = architecture;
            properties.push_back(property);
        }
    }
    return properties;
}

}  // namespace loadproof::outside
