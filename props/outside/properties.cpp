#include "outside/properties.hpp"

#include <algorithm>

#include "case/model_facts.hpp"
#include "case_file/case_schema.hpp"
#include "core/text.hpp"
#include "laws/judge.hpp"
#include "laws/scratch_folder.hpp"
#include "render/gguf_contents.hpp"
#include "render/render_safetensors.hpp"
#include "render/write_image.hpp"

namespace loadproof::outside {
namespace {

using cases::Case;
using laws::fail;
using laws::Fault;
using laws::Outcome;

// Estimators may cache by path, so no path is used twice.
std::expected<Reply, laws::Failure> ask_about(Estimator& estimator, const Case& example, const Terms& terms,
                                              std::uint64_t pin_budget = 0) {
    const laws::ScratchFolder folder;
    cases::write_image(cases::render(example), folder.path());
    const std::string name = path_within(example);
    auto reply = estimator.ask({.format = terms.format,
                                .quantity = terms.quantity,
                                .layout = terms.layout,
                                .path = name.empty() ? folder.path() : folder.path() / name,
                                .pin_budget = pin_budget});

    // Its words go into a report, which one seed must always give alike.
    std::string& words = reply ? reply->refusal : reply.error().detail;
    for (std::size_t at = 0; (at = words.find(folder.path().native(), at)) != std::string::npos;) {
        words.replace(at, folder.path().native().size(), "CHECKPOINT");
    }
    return reply;
}

Outcome refused_wrongly(const Reply& reply) {
    return fail(Fault::false_refusal, "it refused a healthy checkpoint{}",
                reply.refusal.empty() ? "" : ", saying " + excerpt(reply.refusal));
}

Outcome agrees_on_each_tensor(const Case& example, const std::map<std::string, std::uint64_t>& told) {
    const auto agrees = [&told](const std::string& name, std::uint64_t bytes) -> Outcome {
        const auto found = told.find(name);
        if (found == told.end()) return fail(Fault::undercount, "it does not list tensor {}", excerpt(name));
        return laws::judge_count(fmt::format("tensor {}'s tensor_bytes", excerpt(name)), bytes, found->second);
    };
    if (example.gguf() != nullptr) {
        for (const cases::GgufTensor& tensor : cases::model_tensors(*example.gguf(), example))
            TRY(agrees(tensor.name, tensor.bytes));
        return {};
    }
    for (const cases::Shard& shard : example.safetensors()->shards) {
        for (const cases::Tensor& tensor : shard.tensors) {
            for (std::uint64_t copy = 0; copy < tensor.copies && tensor.listing != cases::Listing::unlisted; ++copy) {
                TRY(agrees(cases::name_of_copy(tensor, copy),
                           static_cast<std::uint64_t>(cases::bytes_of_one_copy(tensor))));
            }
        }
    }
    return {};
}

Outcome failed_open(const Case& example, std::uint64_t got, std::uint64_t intact) {
    std::string compared =
        fmt::format("{} than the intact model's {}", got < intact ? "smaller" : "larger", grouped(intact));
    if (got == intact) compared = "the intact model's";
    auto failure = fail(Fault::fail_open, "with the damage {} it must refuse, but it gave {}, which is {}",
                        example.damage->facts().name, grouped(got), compared);
    failure.error().expected = intact;
    failure.error().got = got;
    return failure;
}

Outcome judge_count(Estimator& estimator, const Case& example, const Terms& terms, Demand demand) {
    const Allowed allowed = allowed_for(example, terms);
    const Reply reply = TRY(ask_about(estimator, example, terms));
    if (!reply.count) return allowed.may_refuse || demand == Demand::either ? Outcome() : refused_wrongly(reply);
    const std::uint64_t got = *reply.count;
    if (!allowed.may_count) return failed_open(example, got, allowed.count);
    if (allowed.may_count_anything) return {};

    const auto is_near = [&](std::uint64_t count) {
        return got < count ? count - got <= terms.tolerance.under.of(count)
                           : got - count <= terms.tolerance.over.of(count);
    };
    if (!is_near(allowed.count) && std::ranges::none_of(allowed.other_counts, is_near)) {
        return laws::judge_count(name_of(terms.quantity), allowed.count, got);
    }
    return reply.tensors && terms.quantity == Quantity::tensor_bytes ? agrees_on_each_tensor(example, *reply.tensors)
                                                                     : Outcome();
}

// Which layers give way, and whether banks are rounded to pages, is the engine's own affair.
std::expected<std::size_t, laws::Failure> judge_placement(Estimator& estimator, const Case& example, const Terms& terms,
                                                          std::uint64_t budget) {
    const Reply reply = TRY(ask_about(estimator, example, terms, budget));
    if (!reply.residency) return std::unexpected(refused_wrongly(reply).error());
    const auto& [pinned, pageable] = *reply.residency;
    const cases::TrueBanks banks = cases::true_banks(example);
    TRY(laws::judge_count("the number of layers placed", banks.layers.size(), pinned.size() + pageable.size()));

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

Outcome judge_residency(Estimator& estimator, const Case& example, const Terms& terms) {
    const std::uint64_t budget = example.launch->pin_budget.value_or(0);
    const std::size_t pinned = TRY(judge_placement(estimator, example, terms, budget));
    if (TRY(judge_placement(estimator, example, terms, 2 * budget)) >= pinned) return {};
    return fail(Fault::violation, "twice the budget of {} bytes pinned fewer layers", grouped(budget));
}

}  // namespace

std::string path_within(const Case& example) {
    if (example.gguf() != nullptr) return cases::part_name(*example.gguf(), 0);
    return example.table() != nullptr ? std::string(cases::table_name) : "";
}

Case as_asked_outside(Case example, const Terms& terms) {
    example.on_disk = false;
    example.decoder.reset();
    example.request = {.layout = terms.quantity >= Quantity::bank_bytes ? terms.layout : cases::Layout::uniform};
    if (terms.quantity != Quantity::residency) example.launch.reset();
    return example;
}

std::vector<runner::Property> properties_of(const std::shared_ptr<Estimator>& estimator, const Terms& terms) {
    const bool is_residency = terms.quantity == Quantity::residency;
    const std::string group = fmt::format("{}.{}", name_of(terms.format), name_of(terms.quantity));
    std::vector<runner::Property> properties;
    const auto add = [&](Demand demand, std::string_view name, std::string statement) {
        auto recipe = recipe_for(terms, demand);
        if (!recipe) return;
        const auto judge = [estimator, terms, is_residency, demand](const Case& example) {
            return is_residency ? judge_residency(*estimator, example, terms)
                                : judge_count(*estimator, example, terms, demand);
        };
        properties.push_back({.name = fmt::format("{}.{}", group, name),
                              .statement = std::move(statement),
                              .recipe = std::move(*recipe),
                              .judge = judge,
                              .group = group,
                              .asks_another_process = true});
    };
    if (is_residency) {
        add(Demand::count, "within_budget", "each layer is placed once, and as many are pinned as the budget holds");
    } else {
        add(Demand::count, "exact", fmt::format("a healthy checkpoint gets its exact {}", name_of(terms.quantity)));
    }
    add(Demand::refusal, "damage_refused", "a damaged checkpoint is refused, and gets no number");
    add(Demand::either, "either_way", "where honest loaders differ, it refuses or gives a count that is allowed");
    return properties;
}

}  // namespace loadproof::outside
