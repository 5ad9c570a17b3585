#include "engines/banks/report.hpp"

#include "core/size_text.hpp"
#include "report/json_report.hpp"
#include "report/text_report.hpp"

namespace loadproof {
namespace {

void write_launch(JsonWriter& json, const CacheSettings& settings) {
    json.field("context", settings.context).field("parallel", settings.parallel);
}

std::string layers_line(const Banks& banks, const Placement& placement) {
    if (!placement.has_host_banks) return "layers   with the other weights, so no banks are allocated\n";
    constexpr std::size_t most_cells = 64;
    const std::size_t cells = std::min(banks.layers.size(), most_cells);
    std::string line = "layers   ";
    for (std::size_t cell = 0; cell < cells; ++cell) {
        line += bar(placement.pins(banks.layers[cell * banks.layers.size() / cells]) ? 1 : 0, 1);
    }
    return line +
           fmt::format("  {} pinned, {} pageable\n", placement.pinned_layers.size(), placement.pageable_layers.size());
}

}  // namespace

std::string plan_text(const Estimate& estimate, const BankPlan& plan, Palette palette) {
    std::string text = heading_of(estimate) + '\n';
    if (estimate.banks) text += banks_line(*estimate.banks) + layers_line(*estimate.banks, plan.placement);
    text += plan.placement.cache ? cache_lines(*plan.placement.cache)
                                 : "cache    is not counted without --context or --cache-bytes\n";
    text += fmt::format("reserve  {} is left for compute buffers and the engine's own context, which are not sized\n\n",
                        in_binary_units(plan.reserve));
    text += fmt::format("{:>18} {:>10}\n", "need", "room");
    for (const Pool& pool : plan.pools) {
        if (pool.need > 0_B) text += pool_line(pool);
    }
    return text + warning_lines(estimate, palette);
}

void write_plan(JsonWriter& json, const Estimate& estimate, const BankPlan& plan) {
    Estimate as_launched = estimate;
    as_launched.cache = plan.placement.cache;
    json.field("estimate", [&] { write_estimate(json, as_launched); });
    json.object_or_null("launch", as_launched.cache ? as_launched.cache->settings : std::nullopt, write_launch);
    json.field("residency", [&] {
        json.field("host_banks", plan.placement.has_host_banks);
        json.field("pinned_layers", plan.placement.pinned_layers);
        json.field("pageable_layers", plan.placement.pageable_layers);
        json.field("pinned_bytes", plan.pinned_bytes).field("registrations", plan.registrations);
    });
    write_admission(json, plan);
    write_allocations(json, plan);
    write_engine(json, estimate);
}

}  // namespace loadproof
