#include "laws/quantity_laws.hpp"

#include <algorithm>
#include <ranges>

#include "case/model_facts.hpp"
#include "case/whole_model.hpp"
#include "case_file/case_schema.hpp"
#include "core/text.hpp"
#include "laws/compare.hpp"
#include "laws/machine_laws.hpp"
#include "laws/serving_laws.hpp"
#include "oracle/reading.hpp"
#include "render/render_gguf.hpp"
#include "render/render_safetensors.hpp"
#include "subjects/serving.hpp"

namespace loadproof::laws {
namespace {

Outcome agrees_on_each_tensor(const Case& example, const std::map<std::string, std::uint64_t>& told) {
    const auto agrees = [&told](const std::string& name, std::uint64_t bytes) -> Outcome {
        const auto found = told.find(name);
        if (found == told.end()) return fail(Fault::undercount, "it does not list tensor {}", excerpt(name));
        return compare_count(fmt::format("tensor {}'s tensor_bytes", excerpt(name)), bytes, found->second);
    };
    if (example.manifest() != nullptr) return {};
    if (example.gguf() != nullptr) {
        for (const cases::GgufTensor& tensor : cases::model_tensors(*example.gguf(), example))
            TRY(agrees(tensor.name, tensor.bytes));
        return {};
    }
    for (const cases::Shard& shard : example.safetensors()->shards) {
        for (const cases::Tensor& tensor : shard.tensors) {
            for (std::uint64_t copy = 0; copy < tensor.copies && tensor.listing != cases::Listing::unlisted; ++copy) {
                std::string room;
                TRY(agrees(std::string(cases::name_of_copy(tensor, copy, room)),
                           static_cast<std::uint64_t>(cases::bytes_of_one_copy(tensor))));
            }
        }
    }
    return {};
}

Outcome failed_open(const Case& example, std::uint64_t got, std::uint64_t intact) {
    if (example.manifest() != nullptr) {
        const std::string flaw = cases::reading_of(*example.manifest())->flaws.front().what;
        auto failure = fail(Fault::fail_open, "{}, so it must refuse, but it gave {}", flaw, grouped(got));
        failure.error().got = got;
        return failure;
    }
    std::string compared =
        fmt::format("{} than the intact model's {}", got < intact ? "smaller" : "larger", grouped(intact));
    if (got == intact) compared = "the intact model's";
    auto failure = fail(Fault::fail_open, "with the damage {} it must refuse, but it gave {}, which is {}",
                        example.damage->facts().name, grouped(got), compared);
    failure.error().expected = intact;
    failure.error().got = got;
    return failure;
}

Outcome is_not_below(std::uint64_t least, std::uint64_t got, const Terms& terms) {
    if (got + terms.can.tolerance.under.of(least) >= least) return {};
    auto failure = fail(Fault::undercount, "a loader that does not refuse it loads {} or more, but it gave {}",
                        counted(least, "byte"), grouped(got));
    failure.error().expected = least;
    failure.error().got = got;
    return failure;
}

Outcome count_is_allowed(const Subject& subject, const Case& example, const Terms& terms, Demand demand) {
    const Allowed allowed = allowed_for(example, terms);
    const Reply reply = TRY(subject.reply_on(example, terms.quantity));
    if (!reply.count) return allowed.may_refuse || demand == Demand::either ? Outcome() : refused_wrongly(reply);
    const std::uint64_t got = *reply.count;
    if (!allowed.may_count) return failed_open(example, got, allowed.count);
    if (allowed.may_count_anything) return is_not_below(allowed.least, got, terms);

    TRY(count_is_near(allowed, got, terms));
    return reply.tensors && terms.quantity.name == "tensor_bytes" ? agrees_on_each_tensor(example, *reply.tensors)
                                                                  : Outcome();
}

// Which layers give way, and whether banks are rounded to pages, is the engine's own affair.
std::expected<std::size_t, Failure> layers_pinned(const Subject& subject, Case example, const Terms& terms,
                                                  std::uint64_t budget) {
    example.launch->pin_budget = budget;
    const Reply reply = TRY(subject.reply_on(example, terms.quantity));
    if (!reply.residency) return refused_wrongly(reply);
    const auto& [pinned, pageable] = *reply.residency;
    const cases::TrueBanks banks = cases::true_banks(example);
    TRY(compare_count("the number of layers placed", banks.layers.size(), pinned.size() + pageable.size()));

    cases::Wide pinned_bytes = 0;
    cases::Wide pinned_in_pages = 0;
    cases::Wide largest_pageable = 0;
    for (const cases::TrueLayer& layer : banks.layers) {
        const bool is_pinned = std::ranges::count(pinned, layer.block) == 1;
        if (std::ranges::count(pageable, layer.block) != (is_pinned ? 0 : 1))
            return fail(Fault::violation, "layer {} is not placed exactly once", layer.block);
        cases::Wide in_pages = 0;
        for (const cases::TrueBank& bank : layer.banks)
            in_pages += ((bank.stride * banks.experts) + 4095) / 4096 * 4096;
        pinned_bytes += is_pinned ? banks.bytes_of(layer) : 0;
        pinned_in_pages += is_pinned ? in_pages : 0;
        largest_pageable = std::max(largest_pageable, is_pinned ? 0 : in_pages);
    }
    if (pinned_bytes > budget) {
        return fail(Fault::undercount, "it pinned {} bytes on a budget of {}",
                    grouped(static_cast<std::uint64_t>(pinned_bytes)), grouped(budget));
    }
    if (!pageable.empty() && pinned_in_pages + largest_pageable <= budget) {
        return fail(Fault::overcount, "any one more layer would be within the budget of {} bytes", grouped(budget));
    }
    return pinned.size();
}

Outcome pins_within_budget(const Subject& subject, const Case& example, const Terms& terms) {
    const std::uint64_t budget = example.launch->pin_budget.value_or(0);
    const std::size_t pinned = TRY(layers_pinned(subject, example, terms, budget));
    if (TRY(layers_pinned(subject, example, terms, 2 * budget)) >= pinned) return {};
    return fail(Fault::violation, "twice the budget of {} bytes pinned fewer layers", grouped(budget));
}

// A case keeps its launch, as far as the subject can be told it. One with none gets a context at which every kind of
// cache shows.
Case as_served(Case example, const Terms& terms) {
    if (example.serving && example.manifest() == nullptr) return example;
    if (example.gguf() != nullptr) example = cases::as_a_whole_model(std::move(example));
    if (example.body() == nullptr && example.manifest() == nullptr) return example;
    cases::CacheRequest asked = example.request.cache.value_or(cases::CacheRequest{.context = 0});
    if (example.manifest() == nullptr) asked = {.context = asked.context};
    if (asked.context == 0 && example.manifest() != nullptr && example.request.cache)
        asked.context =
            std::min<std::uint64_t>(cases::trained_context_of(*cases::reading_of(*example.manifest())), 1U << 25U);
    if (asked.context == 0) asked.context = 32'768;
    example.request = {.cache = asked};
    example.launch.reset();
    example.deployment.reset();
    if (example.damage) return example;
    cases::Serving& serving = example.serving.emplace(example.serving.value_or(terms.can.serving));
    if (serving.gpus == 1 || terms.quantity.name != "fits") serving.gpus = terms.can.serving.gpus;
    leave_out(serving_laws(terms).front().recipe.excluded, example);
    return example;
}

}  // namespace

Case as_named_outside(Case example) {
    if (example.manifest() == nullptr) return example;
    const auto reading = cases::reading_of(*example.manifest());
    if (!reading->has_an_answer()) return example;
    cases::Manifest renamed = *example.manifest();
    renamed.model = renamed.format == cases::Format::gguf ? reading->files.paths.front() : reading->files.folder;
    const auto other = cases::reading_of(renamed);
    if (other->has_an_answer() && other->files.paths == reading->files.paths) example.model = std::move(renamed);
    return example;
}

Terms terms_for(const cases::CaseFile& file, const Capabilities& can) {
    const std::vector<Terms> all = terms_of(can);
    const auto suits = [&file](const Terms& terms) {
        return terms.quantity.needs_a_cache == file.example.serving.has_value();
    };
    const auto found = std::ranges::find_if(all | std::views::reverse, suits);
    return found.base() == all.begin() ? all.back() : *found;
}

Case as_asked_outside(Case example, const Terms& terms) {
    if (example.machine() != nullptr) return example;
    example = as_named_outside(std::move(example));
    example.on_disk = false;
    if (terms.quantity.needs_a_cache) return as_served(std::move(example), terms);
    example.serving.reset();
    example.request = {.layout = terms.quantity.needs_banks ? terms.can.layout : cases::Layout::uniform};
    if (example.body() != nullptr)
        example.request.cache = cases::CacheRequest();  // It goes with a decoder, and is not asked.
    if (example.body() == nullptr) example.decoder.reset();
    if (!terms.quantity.is_a_placement) example.launch.reset();
    return example;
}

std::vector<Law> quantity_laws(const Capabilities& can) {
    std::vector<Law> laws;
    for (const Terms& terms : terms_of(can)) {
        if (terms.quantity.is_of_a_machine) {
            laws.push_back(machine_law(terms));
            continue;
        }
        if (terms.quantity.needs_a_cache) {
            std::ranges::move(serving_laws(terms), std::back_inserter(laws));
            continue;
        }
        const std::string group = fmt::format("{}.{}", name_of(terms.format), terms.quantity.name);
        const auto add = [&](Demand demand, std::string_view name, std::string statement,
                             const Counterexample& broken_by) {
            const auto recipe = recipe_for(terms, demand);
            if (!recipe) return;
            const auto check = [terms, demand](const Subject& subject, const Case& example) {
                return terms.quantity.is_a_placement ? pins_within_budget(subject, example, terms)
                                                     : count_is_allowed(subject, example, terms, demand);
            };
            laws.push_back(
                {.name = fmt::format("{}.{}", group, name),
                 .statement = std::move(statement),
                 .recipe = *recipe,
                 .check = check,
                 .broken_by = broken_by,
                 .has_an_opening = !terms.quantity.is_a_placement,
                 .group = group,
                 .incidental = terms.can.needs_whole_models ? cases::traits_of_any_whole_model() : cases::Traits()});
        };
        if (terms.quantity.is_a_placement) {
            add(Demand::count, "within_budget", "each layer is placed once, and as many are pinned as the budget holds",
                {"loses_the_last_layer", Fault::violation});
            continue;
        }
        add(Demand::count, "exact", fmt::format("a healthy checkpoint gets its exact {}", terms.quantity.name),
            {"one_byte_short", Fault::undercount});
        add(Demand::refusal, "damage_refused", "a damaged checkpoint is refused, and gets no number",
            {"never_refuses", Fault::fail_open});
        add(Demand::either, "either_way", "where honest loaders differ, it refuses or gives a count that is allowed",
            {"one_byte_short", Fault::undercount});
    }
    return laws;
}

std::vector<Law> laws_for(const Subject& subject, Reach reach) {
    std::vector<Law> laws = subject.parts ? all_laws() : quantity_laws(subject.can);
    if (reach == Reach::usual) return laws;
    if (subject.parts) std::ranges::move(quantity_laws(subject.can), std::back_inserter(laws));
    for (const Law& law : all_laws()) {
        if (auto fair = made_fair(law, subject.can); fair && !subject.parts) laws.push_back(std::move(*fair));
    }
    return laws;
}

}  // namespace loadproof::laws
