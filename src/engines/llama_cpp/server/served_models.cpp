// Restates load_model in tools/server/server-context.cpp.
#include "engines/llama_cpp/server/served_models.hpp"

#include "engines/llama_cpp/cache/model_cache.hpp"
#include "engines/llama_cpp/cuda/proven.hpp"
#include "plan/plan.hpp"

namespace loadproof::llama_cpp {
namespace {

Refused only_gguf(std::string_view path) {
    return as_the_engines_own(
        refuse_and_advise(Code::unsupported, path, "llama.cpp loads only GGUF", "Convert it first."));
}

Result<void> add_companion(ServedModels& served, const CompanionModel& companion, std::size_t number) {
    const Checkpoint& checkpoint = companion.model->checkpoint();
    if (checkpoint.format != Format::gguf) return only_gguf(companion.path);
    if (checkpoint.metadata.text("general.type").value_or(std::nullopt) == "adapter") {
        return refuse_and_advise(Code::unsupported, companion.path, "no rule places an adapter",
                                 "`loadproof rehearse` runs llama.cpp itself on it.");
    }
    const bool is_a_projector = checkpoint.architecture == "clip";
    if (is_a_projector ? served.projector != nullptr : served.drafts())
        return as_the_engines_own(
            refuse(Code::unsupported, companion.path, "the server takes one projector, and drafts in one way"));
    (is_a_projector ? served.projector_number : served.draft_number) = number;
    if (is_a_projector) served.projector = &companion;
    if (!is_a_projector) served.draft = TRY(load(*companion.model));
    return {};
}

Result<Footprint> footprint_of_projector(const CompanionModel& projector) {
    Tally bytes;
    for (const Shard& shard : projector.model->checkpoint().shards) {
        for (const Tensor& tensor : shard.tensors) bytes += weight_on_a_gpu(tensor);
    }
    const Bytes weights = TRY(exact(bytes, projector.path, "its weights"));
    return Footprint{{"projector weights", on_device(0), Purpose::weights, weights}};
}

Tally pinned_in(const Footprint& footprint) {
    Tally pinned;
    for (const Allocation& each : footprint) pinned += each.place == pinned_memory ? each.bytes : 0_B;
    return pinned;
}

// They are for the placement that pins the most, so that a search finds them the same in every one.
Result<Footprint> page_tables_for(const Costs& costs, const Footprint& saved, std::size_t gpus) {
    Placement pipelined{.layers_by_gpu = std::vector<std::size_t>(gpus)};
    pipelined.layers_by_gpu.front() = costs.layers();
    const Placement on_the_host{.host_layers = costs.layers(), .layers_by_gpu = {0}};
    const Tally most =
        larger_of(pinned_in(TRY(costs.on_the_host(pipelined))), pinned_in(TRY(costs.on_the_host(on_the_host))));
    const Bytes bytes =
        TRY(exact(most + pinned_in(saved), "", "the pinned memory")).divided_up(pinned_bytes_per_page_table_byte);
    Footprint tables;
    for (std::size_t gpu = 0; gpu < gpus; ++gpu)
        tables.push_back({"page tables", on_device(gpu), Purpose::page_tables, bytes, Certainty::at_most});
    return tables;
}

Result<void> add_cache(Cache& sum, const CacheShape& shape, const Settings& of_the_model) {
    const Cache more = TRY(size_cache({&shape, 1}, TRY(draft_settings_of(of_the_model, shape)).cache));
    sum.total_bytes = TRY(exact(sum.total_bytes + more.total_bytes, shape.path, "the caches together"));
    sum.kv_bytes = (sum.kv_bytes + more.kv_bytes).bytes().value();
    sum.state_bytes = sum.total_bytes.minus_or_zero(sum.kv_bytes);
    return {};
}

}  // namespace

Result<ServedModels> ServedModels::of(const Estimate& estimate, const ServerArgs& launch) {
    if (estimate.format != Format::gguf) return only_gguf(estimate.files.empty() ? "" : estimate.files.front().path);
    if (!estimate.breakdown)
        return refuse(Code::unsupported, estimate.files.front().path, "a plan for llama.cpp needs its headers read");
    ServedModels served{.model = TRY(load(*estimate.model))};
    if (launch.drafts_with_mtp) served.mtp = TRY(load_mtp(*estimate.model));
    for (std::size_t number = 0; number < estimate.companions.size(); ++number) {
        const CompanionModel& companion = estimate.companions[number];
        if (!launch.leaves_out_the_projector || companion.model->checkpoint().architecture != "clip")
            TRY(add_companion(served, companion, number));
    }
    return served;
}

Result<Costs> ServedModels::costs(const Settings& settings, std::span<const Card> cards, SaveLimits most) const {
    Costs all(model, settings, cards);
    if (mtp) all.add_mtp(*mtp, TRY(draft_settings_of(settings, mtp->cache_shape)));
    if (draft) {
        const Costs of_the_draft(*draft, TRY(draft_settings_of(settings, draft->cache_shape)), cards.first(1),
                                 "draft ");
        all.add_fixed(TRY(of_the_draft.footprint_of({.layers_by_gpu = {draft->layers.size()}})));
    }
    if (projector != nullptr) all.add_fixed(TRY(footprint_of_projector(*projector)));
    all.add_fixed(TRY(page_tables_for(all, TRY(TRY(saved_state(settings)).footprint_of(most)), cards.size())));
    return all;
}

Result<SavedState> ServedModels::saved_state(const Settings& settings) const {
    SavedState state;
    state.add_context(model.cache_shape, settings);
    for (const auto* drafter : {&mtp, &draft}) {
        if (!*drafter) continue;
        const CacheShape& shape = (*drafter)->cache_shape;
        state.add_context(shape, TRY(draft_settings_of(settings, shape)));
    }
    return state;
}

std::string ServedModels::why_unproven(const Settings& settings, std::size_t gpus) const {
    std::string why = llama_cpp::why_unproven(model, settings, gpus);
    if (why.empty() && mtp) why = llama_cpp::why_unproven(*mtp, settings, gpus);
    if (why.empty() && draft) why = llama_cpp::why_unproven(*draft, settings, 1);
    return why;
}

Result<Cache> cache_of(const Estimate& estimate, const ServerArgs& launch, bool is_on_a_gpu) {
    if (!estimate.model) return refuse_unproven("", "a table says nothing of a cache");
    const CacheShape shape = TRY(cache_shape_of(estimate.model->checkpoint()));
    Settings settings = TRY(settings_of(launch, shape, false));
    settings.cache.is_on_a_gpu = is_on_a_gpu;
    Cache cache = TRY(size_cache({&shape, 1}, settings.cache));
    for (const CompanionModel& companion : estimate.companions) {
        if (companion.runs) TRY(add_cache(cache, TRY(cache_shape_of(companion.model->checkpoint())), settings));
    }
    if (!launch.drafts_with_mtp) return cache;
    if (estimate.format != Format::gguf) return only_gguf(estimate.files.front().path);
    TRY(add_cache(cache, TRY(load_mtp(*estimate.model)).cache_shape, settings));
    return cache;
}

}  // namespace loadproof::llama_cpp
