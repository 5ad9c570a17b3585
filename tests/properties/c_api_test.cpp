// The C API plans for each engine as the program does, and its structs say what its JSON says.
#include <loadproof.h>

#include "launches.hpp"
#include "render/write_image.hpp"

namespace loadproof::properties {
namespace {

std::string code_in(const loadproof_refusal* refusal) {
    std::string code = refusal == nullptr ? "" : refusal->code;
    loadproof_free_refusal(refusal);
    return code;
}

nlohmann::json texts_in(const char* const* texts, std::size_t count) {
    const std::span all(texts, count);
    return std::vector<std::string>(all.begin(), all.end());
}

void expect_its_json_in(const loadproof_plan& plan) {
    const auto json = nlohmann::json::parse(plan.json);
    HOLDS(json.at("ok") == plan.fits && json.at("verdict") == plan.verdict &&
          json.at("reserve_bytes") == plan.reserve_bytes);
    HOLDS(json.at("advice") == texts_in(plan.advice, plan.advice_count) &&
          json.at("doubts") == texts_in(plan.doubts, plan.doubt_count));
    HOLDS(json.value("command", nlohmann::json::array()) == texts_in(plan.command, plan.command_count));
    HOLDS(json.at("pools").size() == plan.pool_count && json.at("would_fit").size() == plan.would_fit_count);
    for (const loadproof_pool* pool : std::span(plan.pools, plan.pool_count))
        HOLDS(json.at("shortfall_bytes").value(pool->name, std::uint64_t{0}) == pool->shortfall_bytes);
    nlohmann::json allocations = nlohmann::json::array();
    for (const loadproof_allocation* each : std::span(plan.allocations, plan.allocation_count)) {
        allocations.push_back({{"name", each->name},
                               {"pool", each->pool},
                               {"bytes", each->bytes},
                               {"charged_bytes", each->charged_bytes},
                               {"purpose", each->purpose},
                               {"certainty", each->certainty}});
    }
    HOLDS(json.at("allocations") == allocations);
}

RC_GTEST_PROP(CApi, PlansAsTheProgramDoes, ()) {
    const char* engine = any_of({"llama.cpp", "vllm"});
    Launch launch(engine, "h100");
    const cases::Image image = cases::render(launch.example());
    const subjects::ScratchFolder scratch;
    cases::write_image(image, scratch.path());
    const std::string model = scratch.path() / image.path_of_model();
    const char* context = launch.plain().deployment.flags.front().c_str();
    const loadproof_estimate_options sizing{
        .struct_size = sizeof sizing, .engine = engine, .flags = &context, .flag_count = 1};
    const loadproof_estimate* estimate = nullptr;
    HOLDS(code_in(loadproof_estimate_path(model.c_str(), &sizing, &estimate)).empty());
    const std::shared_ptr<const loadproof_estimate> held(estimate, loadproof_free_estimate);
    const auto estimated = nlohmann::json::parse(estimate->json);
    HOLDS(estimated.at("format") == estimate->format && estimated.at("engine").at("name") == engine);
    HOLDS(estimated.at("cache").at("total_bytes") == estimate->cache->total_bytes);
    HOLDS(estimated.at("cache").at("build").is_null() != estimate->cache->build.is_set);

    const std::uint64_t memory = between(4, 80) << 30U;
    loadproof_plan_options options{.struct_size = sizeof options,
                                   .no_probing = true,
                                   .host_free = {true, 1ULL << 40U},
                                   .reserve = {true, 1U << 30U},
                                   .flags = &context,
                                   .flag_count = 1,
                                   .engine = engine,
                                   .gpus = "h100",
                                   .device_memory = &memory,
                                   .device_count = 1};
    const Deployed expected =
        launch.with("", fmt::format("--device-memory={} --host-memory=1TiB --reserve=1GiB", memory)).value();
    const loadproof_plan* plan = nullptr;
    HOLDS(code_in(loadproof_plan_launch(estimate, &options, &plan)).empty());
    const std::shared_ptr<const loadproof_plan> owner(plan, loadproof_free_plan);
    expect_its_json_in(*plan);
    for (const char* key : {"pools", "allocations", "would_fit"})
        HOLDS(nlohmann::json::parse(plan->json).at(key) == expected.json().at(key));
    HOLDS(std::string_view(plan->text).contains(plan->fits ? "fits\n" : ": ") && !plan->has_host_banks);

    using Options = loadproof_plan_options;
    any_of<void (*)(Options&)>({
        [](Options& it) { it.engine = one_in(2) ? nullptr : "other"; },
        [](Options& it) {
            it.gpus = nullptr;
            it.device_count = 0;
        },
        [](Options& it) { it.device_memory = nullptr; },
        [](Options& it) { it.device_free = {true, 1U << 30U}; },
        [](Options& it) { it.device_total = {true, 1}; },
        [](Options& it) { it.device_granule = {true, any_of<std::uint64_t>({0, 3})}; },
        [](Options& it) { it.limit = one_in(2) ? loadproof_count{false, 1} : loadproof_count{true, Bytes::limit}; },
        [](Options& it) { it.flags = nullptr; },
        [](Options& it) { it.accepted_count = 1; },
        [](Options& it) { it.pin_budget = {true, 0}; },
        [](Options& it) { it.staging_slots = 1; },
        [](Options& it) { it.struct_size = any_of<std::size_t>({offsetof(Options, grow), sizeof it - 1, 4104}); },
    })(options);
    HOLDS(code_in(loadproof_plan_launch(estimate, &options, &plan)) == "invalid_argument" && plan == nullptr);

    using Sizing = loadproof_estimate_options;
    Sizing wrong = sizing;
    any_of<void (*)(Sizing&)>({
        [](Sizing& it) { it.engine = nullptr; },
        [](Sizing& it) { (one_in(2) ? it.context : it.cache_bytes) = {true, 256}; },
        [](Sizing& it) { (one_in(2) ? it.parallel : it.ubatch_size) = {true, 2}; },
        [](Sizing& it) { (one_in(2) ? it.cache_type_k : it.cache_type_v) = "f16"; },
        [](Sizing& it) { (one_in(2) ? it.kv_unified : it.swa_full) = true; },
        [](Sizing& it) { it.http_timeout_ms = {true, any_of<std::uint64_t>({0, 1ULL << 32U})}; },
        [](Sizing& it) { (one_in(2) ? it.layout : it.bank_format) = "other"; },
        [](Sizing& it) { it.companion_count = 1; },
    })(wrong);
    HOLDS(code_in(loadproof_estimate_path(model.c_str(), &wrong, &estimate)) == "invalid_argument");
    HOLDS(code_in(loadproof_estimate_path(one_in(2) ? nullptr : "", &sizing, &estimate)) == "invalid_argument");
}

}  // namespace
}  // namespace loadproof::properties
