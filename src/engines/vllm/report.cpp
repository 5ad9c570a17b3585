#include "engines/vllm/report.hpp"

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "engines/interface/engine_report.hpp"
#include "report/json_report.hpp"
#include "report/text_report.hpp"

namespace loadproof::vllm {
namespace {

std::string stages_text(const ServePlan& plan) {
    constexpr std::string_view row = "{:<10}{:>8}{:>12}{:>14}{:>12}{:>12}\n";
    std::string text = fmt::format(row, "each GPU", "layers", "weights", "one request", "cache", "room");
    for (std::size_t stage = 0; stage < plan.stage_weights.size(); ++stage) {
        const Place place = on_device(stage * plan.setup.launch.tensor_parallel);
        const auto cache = std::ranges::find_if(plan.allocations, [place](const Charge& each) {
            return each.place == place && each.purpose == Purpose::cache;
        });
        const auto [first, end] = plan.setup.stages[stage];
        text +=
            fmt::format(row, fmt::format("stage {}", stage), end - first, in_binary_units(plan.stage_weights[stage]),
                        in_binary_units(plan.request_bytes[stage]), in_binary_units(cache->bytes),
                        in_binary_units(plan.pool_for(place).room.bytes.value_or(0_B)));
    }
    return text;
}

std::string capacity_text(const ServePlan& plan) {
    std::string text =
        fmt::format("{} of {} hold {}, which is {:.2f} requests of the full length", counted(plan.blocks, "block"),
                    plan.block_size, counted(plan.tokens, "token"), plan.concurrency);
    if (plan.tokens_at_most > plan.tokens)
        text += fmt::format(";\nat the low end of the allowances, {}", counted(plan.tokens_at_most, "token"));
    return text + ".\n";
}

std::vector<Allowance> all_in(const Allowances& allowances) {
    std::vector<Allowance> all = allowances.measured;
    all.push_back(allowances.context);
    return all;
}

std::string allowances_text(const Allowances& allowances) {
    std::string text =
        "The room is what is left after these allowances, which are from published logs and not exact:\n";
    for (const Allowance& each : all_in(allowances))
        text += fmt::format("  {:<18}{:>11} to {}\n", each.name, in_binary_units(each.low), in_binary_units(each.high));
    return text;
}

}  // namespace

std::string plan_text(const Estimate& estimate, const ServePlan& plan, Palette palette) {
    const std::string_view word = plan.verdict == Verdict::undecided ? "undecided" : "does not fit";
    const std::string verdict = plan.reason.empty() ? verdict_text(plan, palette)
                                                    : fmt::format("{}{}: {}\n", advice_text(plan),
                                                                  palette(tone_of(plan.verdict), word), plan.reason);
    return fmt::format("{}vLLM {} · {} · requests of up to {}\n\n{}\n{}{}{}\n{}\n{}", heading_of(estimate),
                       vllm_identity.version, counted(plan.setup.launch.gpus(), "GPU"), counted(plan.length, "token"),
                       stages_text(plan), capacity_text(plan), allowances_text(plan.allowances),
                       warning_lines(estimate, palette), verdict, command_line(plan.command));
}

void write_plan(JsonWriter& json, const Estimate& estimate, const ServePlan& plan) {
    const Launch& launch = plan.setup.launch;
    Estimate as_launched = estimate;
    as_launched.cache = plan.cache;
    as_launched.engine = vllm_identity;
    write_engine(json, as_launched);
    json.field("estimate", [&] { write_estimate(json, as_launched); });
    json.field("launch", [&] {
        json.field("gpus", launch.gpus()).field("tensor_parallel_size", launch.tensor_parallel);
        json.field("pipeline_parallel_size", launch.pipeline_parallel)
            .field("data_parallel_size", launch.data_parallel);
        json.field("max_num_batched_tokens", plan.setup.batched_tokens);
    });
    json.field("vllm", [&] {
        json.field("stage_weight_bytes", plan.stage_weights).field("max_model_len", plan.length);
        json.field("block_size", plan.block_size).field("num_blocks", plan.blocks).field("tokens", plan.tokens);
        json.field("tokens_at_most", plan.tokens_at_most).field("bytes_per_request", plan.request_bytes);
        json.field("concurrency", plan.concurrency).field("longest_model_len", plan.longest);
        json.objects("allowances", all_in(plan.allowances), [&](const Allowance& each) {
            json.field("name", each.name)
                .field("low_bytes", each.low)
                .field("high_bytes", each.high)
                .field("source", each.source);
        });
    });
    write_footprint(json, plan);
    json.field("reason", or_null(plan.reason)).field("command", plan.command);
}

}  // namespace loadproof::vllm
