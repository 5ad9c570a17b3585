#include "report/json_report.hpp"

namespace loadproof {
namespace {

void write_banks(JsonWriter& json, const Banks& banks) {
    json.field("format", banks.format).field("layout", name_of(banks.layout));
    json.field("layers", banks.layers.size()).field("experts", banks.experts);
    json.field("strides", [&] {
        for (const Component& component : banks.components) json.field(component.name, component.widest_stride);
    });
    json.field("layer_numbers", banks.layers | std::views::transform(&BankLayer::block));
    json.field("layer_bytes", banks.layers | std::views::transform(&BankLayer::bytes));
    json.field("payload_bytes", banks.payload_bytes).field("total_bytes", banks.total_bytes);
}

void write_cache(JsonWriter& json, const Cache& cache) {
    json.field("rule", cache.rule).field("build", cache.build).field("kv_bytes", cache.kv_bytes);
    json.field("state_bytes", cache.state_bytes).field("total_bytes", cache.total_bytes);
}

void write_doubts(JsonWriter& json, const std::vector<Doubt>& doubts) {
    json.field("doubts", doubts | std::views::transform([](Doubt doubt) { return name_of(doubt); }));
}

void write_breakdown(JsonWriter& json, const Breakdown& breakdown) {
    const auto write = [&json](std::string_view name, const Share& share) {
        json.field(name, [&] { json.field("bytes", share.bytes).field("parameters", share.parameters); });
    };
    json.field("parameters", breakdown.all.parameters);
    json.field("by_type", [&] {
        for (const auto& [type, share] : breakdown.by_type) write(type, share);
    });
    json.field("by_role", [&] {
        for (const auto& [role, share] : breakdown.by_role) write(name_of(role), share);
    });
}

}  // namespace

void write_refusal(JsonWriter& json, const Refusal& refusal) {
    json.field("refusal", [&] {
        json.field("code", name_of(refusal.code))
            .field("file", or_null(refusal.file))
            .field("message", refusal.message);
    });
}

void write_engine(JsonWriter& json, const Estimate& estimate) {
    const EngineIdentity engine = estimate.engine;
    json.field("engine", [&] { json.field("name", engine.name).field("version", engine.version); });
}

void write_estimate(JsonWriter& json, const Estimate& estimate) {
    json.field("format", name_of(estimate.format)).field("architecture", or_null(estimate.architecture));
    json.field("revision", or_null(estimate.revision)).field("folder", or_null(estimate.folder));
    json.field("weight_bytes", estimate.weight_bytes).field("tensor_bytes", estimate.tensor_bytes);
    json.objects("files", estimate.files,
                 [&](const ModelFile& file) { json.field("path", file.path).field("bytes", file.bytes); });
    json.object_or_null("breakdown", estimate.breakdown, write_breakdown);
    json.field("banks_status", name_of(estimate.banks_status));
    json.object_or_null("banks", estimate.banks, write_banks);
    json.object_or_null("cache", estimate.cache, write_cache);
    json.objects("warnings", estimate.warnings,
                 [&](const Warning& warning) { json.field("code", warning.code).field("message", warning.message); });
    write_doubts(json, doubts_among(estimate.warnings));
    write_engine(json, estimate);
}

void write_pools(JsonWriter& json, const Plan& plan) {
    json.field("pools", [&] {
        for (const Pool& pool : plan.pools) {
            json.field(pool.name(), [&] { json.field("need_bytes", pool.need).field("room_bytes", pool.room.bytes); });
        }
    });
}

void write_admission(JsonWriter& json, const Plan& plan) {
    write_pools(json, plan);
    json.field("reserve_bytes", plan.reserve).field("pinning_overhead_bytes", plan.pinning_overhead);
    write_doubts(json, plan.doubts);
    json.field("shortfall_bytes", [&] {
        for (const Pool& pool : plan.pools) {
            if (pool.shortfall() > 0_B) json.field(pool.name(), pool.shortfall());
        }
    });
    json.objects("would_fit", plan.remedies,
                 [&](const Remedy& remedy) { json.field("change", remedy.change).field("flags", remedy.flags); });
    json.field("advice", plan.advice).field("open_questions", plan.open_questions);
}

void write_allocations(JsonWriter& json, const Plan& plan) {
    json.objects("allocations", plan.allocations, [&](const Charge& allocation) {
        json.field("name", allocation.name).field("pool", name_of(allocation.place));
        json.field("bytes", allocation.bytes).field("charged_bytes", allocation.charged_bytes);
        json.field("purpose", name_of(allocation.purpose)).field("certainty", name_of(allocation.certainty));
    });
}

}  // namespace loadproof
