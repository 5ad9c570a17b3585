#include "engines/llama_cpp/cache/model_cache.hpp"
#include "subjects/planted/planted.hpp"

namespace loadproof::subjects {
namespace {

using llama_cpp::CacheShape;
using llama_cpp::LayerCache;

// The reference, on shapes and settings that `edit` has changed.
Parts sizing_caches_with(void (*edit)(CacheShape&, CacheSettings&)) {
    return editing_estimates([edit](Estimate& estimate, Source&, const EstimateRequest&) {
        if (!estimate.cache_rule) return;
        std::vector<CacheShape> shapes = llama_cpp::cache_shapes_of(estimate).value();
        const CacheSettings asked = *estimate.cache->settings;
        CacheSettings settings = asked;
        edit(shapes.front(), settings);
        estimate.cache = size_cache(shapes, settings).value_or(Cache());
        estimate.cache->settings = asked;
    });
}

Parts editing_caches(void (*edit)(Estimate&, Cache&)) {
    return editing_estimates([edit](Estimate& estimate, Source&, const EstimateRequest&) {
        if (!estimate.cache_rule) return;
        edit(estimate, *estimate.cache);
        estimate.cache->total_bytes = unchecked(estimate.cache->kv_bytes.count() + estimate.cache->state_bytes.count());
    });
}

Result<Estimate> no_cache_where_unknown(Source& source, EstimateRequest request) {
    Result<Estimate> estimate = reference_estimate(source, request);
    if (estimate || !request.cache) return estimate;
    request.stated_cache = 0_B;
    return reference_estimate(source, request);
}

Result<BankPlan> plan_without_state(Estimate estimate, const Machine& machine, const BankLaunch& launch) {
    const std::optional<Cache> whole = estimate.cache;
    if (estimate.cache) estimate.cache->state_bytes = 0_B;
    BankPlan plan = TRY(plan_launch(estimate, machine, launch));
    if (launch.grow == Grow::nothing) plan.placement.cache = whole;
    return plan;
}

Parts growing_with(void (*edit)(Estimate&, Machine&, BankLaunch&)) {
    return {.plan = [edit](Estimate estimate, Machine machine, BankLaunch launch) {
        if (launch.grow != Grow::nothing) edit(estimate, machine, launch);
        return plan_launch(estimate, machine, launch);
    }};
}

Result<BankPlan> plan_without_advice(const Estimate& estimate, const Machine& machine, const BankLaunch& launch) {
    BankPlan plan = TRY(plan_launch(estimate, machine, launch));
    plan.advice.clear();
    return plan;
}

Result<BankPlan> plan_with_hopeful_advice(const Estimate& estimate, const Machine& machine, const BankLaunch& launch) {
    BankPlan plan = TRY(plan_launch(estimate, machine, launch));
    if (plan.verdict == Verdict::does_not_fit && plan.remedies.empty())
        plan.remedies.push_back({.flags = "--context 256"});
    return plan;
}

}  // namespace

std::vector<PlantedBug> planted_cache_bugs() {
    using Shape = CacheShape;
    using Settings = CacheSettings;
    return {
        {"ignores_the_window", "gives sliding layers a full cache",
         sizing_caches_with([](Shape&, Settings& settings) { settings.swa_full = true; })},
        {"window_without_ubatch", "leaves a sliding cache no room for the step in progress",
         sizing_caches_with([](Shape&, Settings& settings) { settings.ubatch_size = 1; })},
        {"recurrent_layers_attend", "gives a hybrid's recurrent layers a KV cache too",
         sizing_caches_with([](Shape& shape, Settings&) {
             for (LayerCache& layer : shape.layers) layer.kv_heads += layer.has_state ? 1 : 0;
         })},
        {"no_recurrent_state", "counts only the KV cache",
         sizing_caches_with([](Shape& shape, Settings&) { shape.convolution_state = shape.recurrent_state = 0_B; })},
        {"stale_cache_rule", "gives sparse attention's indexer no cache, as llama.cpp once did",
         sizing_caches_with([](Shape& shape, Settings&) {
             for (LayerCache& layer : shape.layers) layer.indexer_length = 0;
         })},
        {"no_convolution_state", "leaves out the convolution's past steps",
         sizing_caches_with([](Shape& shape, Settings&) { shape.convolution_state = 0_B; })},
        {"mla_with_values", "gives MLA a V cache",
         sizing_caches_with([](Shape& shape, Settings&) { shape.caches_values = true; })},
        {"values_typed_as_keys", "has one type for K and V",
         sizing_caches_with([](Shape&, Settings& settings) { settings.value_type = settings.key_type; })},
        {"context_for_each_sequence", "takes the total context for each sequence's",
         sizing_caches_with([](Shape&, Settings& settings) { settings.context *= settings.parallel; })},
        {"sequences_padded_together", "rounds the total context up, and not each sequence's",
         sizing_caches_with([](Shape&, Settings& settings) { settings.kv_unified = true; })},
        {"one_state_for_all", "keeps one recurrent state however many sequences there are",
         editing_caches([](Estimate&, Cache& cache) {
             cache.state_bytes = cache.state_bytes.divided_down(cache.settings->parallel);
         })},
        {"cache_in_32_bits", "keeps the cache's size in 32 bits", editing_caches([](Estimate&, Cache& cache) {
             cache.kv_bytes = unchecked(static_cast<std::uint32_t>(cache.kv_bytes.count()));
         })},
        {"draft_without_cache", "gives a draft model no cache", editing_caches([](Estimate& estimate, Cache& cache) {
             estimate.running.resize(1);
             cache = size_cache(llama_cpp::cache_shapes_of(estimate).value(), *cache.settings).value_or(cache);
         })},
        {"unknown_cache_is_zero", "counts no cache where it cannot size one", {.estimate = no_cache_where_unknown}},
        {"plan_without_state", "does not charge the recurrent state", {.plan = plan_without_state}},
        {"grows_into_the_reserve", "fills the reserve with cache",
         growing_with([](Estimate&, Machine&, BankLaunch& launch) { launch.reserves.device = 0_B; })},
        {"grows_past_training", "offers more context than the model was trained for",
         growing_with([](Estimate& estimate, Machine&, BankLaunch&) { *estimate.cache_rule->trained_context *= 2; })},
        {"silent_about_the_experts",
         "does not say that moving the experts would give a longer context",
         {.plan = plan_without_advice}},
        {"hopeful_advice", "advises a shorter context without trying it", {.plan = plan_with_hopeful_advice}},
    };
}

}  // namespace loadproof::subjects
