#include "report/text_report.hpp"

#include <algorithm>
#include <cmath>

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "report/escape.hpp"

namespace loadproof {
namespace {

constexpr std::string_view full_cell = "█";
constexpr std::string_view empty_cell = "░";

double ratio(Bytes part, Bytes whole) {
    return static_cast<double>(part.count()) / static_cast<double>(std::max(whole, 1_B).count());
}

// "34.66 billion", or "4,305".
std::string in_words(std::uint64_t count) {
    for (const auto& [unit, word] :
         {std::pair(1e12, "trillion"), std::pair(1e9, "billion"), std::pair(1e6, "million")}) {
        if (static_cast<double>(count) >= unit)
            return fmt::format("{:.2f} {}", static_cast<double>(count) / unit, word);
    }
    return grouped(count);
}

std::string breakdown_lines(const Breakdown& breakdown) {
    const auto line = [&breakdown](std::string_view name, const Share& share) {
        return fmt::format("{:<12}{:>11}{:>7.1f}%{:>17}\n", name, in_binary_units(share.bytes),
                           100 * ratio(share.bytes, breakdown.all.bytes),
                           share.parameters ? in_words(*share.parameters) : "packed");
    };
    std::vector<std::pair<std::string_view, Share>> types(breakdown.by_type.begin(), breakdown.by_type.end());
    std::ranges::stable_sort(types, std::greater(), [](const auto& type) { return type.second.bytes; });

    std::string lines =
        fmt::format("\n{:>23}{:>8}{:>17}\n", "size", "share", "parameters") + line("all tensors", breakdown.all) + '\n';
    for (const auto& [role, share] : breakdown.by_role) lines += line(name_of(role), share);
    lines += '\n';
    for (const auto& [type, share] : types) lines += line(type, share);
    return lines;
}

std::string_view flag_that_states(const Pool& pool) {
    if (pool.is_unified) return "--unified and --device-memory";
    if (pool.place == pinned_memory) return "--pin-budget";
    return pool.place == pageable_memory ? "--host-memory" : "--device-memory";
}

}  // namespace

std::string banks_line(const Banks& banks) {
    std::string strides;
    for (const Component& component : banks.components) {
        strides += fmt::format("{}{}", strides.empty() ? "" : " + ", grouped(component.widest_stride.count()));
    }
    return fmt::format(
        "banks    {} {} {} × {} × {}({}) B, {}\n", in_binary_units(banks.total_bytes),
        banks.layout == Layout::uniform ? "=" : "in", counted(banks.layers.size(), "layer"),
        counted(banks.experts, "expert"), banks.layout == Layout::uniform ? "" : "at most ", strides,
        banks.format == "gguf"
            ? fmt::format("{:.1f}% over their payload",
                          100 * ratio(banks.total_bytes.minus_or_zero(banks.payload_bytes), banks.payload_bytes))
            : fmt::format("as {}", banks.format));
}

std::string cache_lines(const Cache& cache) {
    const std::string size =
        fmt::format("cache    {} = {} B", in_binary_units(cache.total_bytes), grouped(cache.total_bytes.count()));
    if (!cache.summary.empty()) return fmt::format("{} {}\n", size, cache.summary);
    if (!cache.settings) return size + ", as stated\n";
    const CacheSettings& settings = *cache.settings;
    std::string lines = fmt::format("{} for {} in {}\n         ", size, counted(settings.context, "token"),
                                    counted(settings.parallel, "sequence"));
    if (cache.kv_bytes > 0_B)
        lines +=
            fmt::format("{} of KV as {}/{}, ", in_binary_units(cache.kv_bytes), settings.key_type, settings.value_type);
    if (cache.state_bytes > 0_B) lines += fmt::format("{} of recurrent state, ", in_binary_units(cache.state_bytes));
    return lines + fmt::format("as in {} {}\n", cache.rule, cache.build.value_or(0));
}

std::string pool_line(const Pool& pool) {
    const std::string need = fmt::format("{:<7} {:>10}", pool.name(), in_binary_units(pool.need));
    if (!pool.room.bytes) return fmt::format("{} {:>10}\n", need, "unknown");
    constexpr std::size_t width = 20;
    const auto filled =
        static_cast<std::size_t>(std::lround(std::min(1.0, ratio(pool.need, *pool.room.bytes)) * width));
    return fmt::format("{} {:>10}  {}\n", need, in_binary_units(*pool.room.bytes), bar(filled, width));
}

std::string heading_of(const Estimate& estimate) {
    if (!estimate.weight_bytes) return "layer-type table\n";
    return fmt::format("{}{}{} · {} · {}{}\n", printable(estimate.architecture),
                       estimate.architecture.empty() ? "" : " · ",
                       estimate.format == Format::gguf ? "GGUF" : "safetensors", counted(estimate.files.size(), "file"),
                       in_binary_units(*estimate.weight_bytes),
                       estimate.revision.empty() ? "" : " · commit " + estimate.revision.substr(0, 12));
}

std::string warning_lines(const Estimate& estimate, Palette palette) {
    std::string lines = estimate.warnings.empty() ? "" : "\n";
    for (const auto& [code, message] : estimate.warnings)
        lines += fmt::format("{}: {}\n", palette(Tone::doubtful, doubt_named(code) ? "doubt" : "warning"),
                             printable(message));
    return lines;
}

std::string bar(std::size_t filled, std::size_t width) {
    std::string cells;
    for (std::size_t cell = 0; cell < width; ++cell) cells += cell < filled ? full_cell : empty_cell;
    return cells;
}

std::string estimate_text(const Estimate& estimate, Palette palette) {
    const auto size_line = [](std::string_view label, std::optional<Bytes> bytes) {
        return bytes ? fmt::format("{:<8} {} = {} B\n", label, in_binary_units(*bytes), grouped(bytes->count())) : "";
    };
    std::string text = heading_of(estimate) + '\n';
    text += size_line("weights", estimate.weight_bytes);
    text += size_line("tensors", estimate.tensor_bytes);
    if (estimate.banks) text += banks_line(*estimate.banks);
    if (estimate.cache) text += cache_lines(*estimate.cache);
    if (estimate.breakdown && !estimate.breakdown->by_type.empty()) text += breakdown_lines(*estimate.breakdown);
    return text + warning_lines(estimate, palette);
}

std::string verdict_reason(const Plan& plan) {
    std::string reason;
    for (const Pool& pool : plan.pools) {
        if (pool.verdict() != plan.verdict) continue;
        if (!reason.empty()) reason += "; ";
        reason += plan.verdict == Verdict::does_not_fit
                      ? fmt::format("{} memory is short by {} ({} B)", pool.name(), in_binary_units(pool.shortfall()),
                                    grouped(pool.shortfall().count()))
                      : fmt::format("the {} room is unknown, so state it with {}", pool.name(), flag_that_states(pool));
    }
    if (plan.verdict != Verdict::undecided) return reason;
    for (const std::string& question : plan.open_questions)
        reason += (reason.empty() ? "" : "; ") + printable(question);
    if (plan.doubts.empty()) return reason;

    reason += reason.empty() ? "" : "; ";
    reason += "the launch may need more than is counted. If you know that it does not, give";
    for (const Doubt doubt : plan.doubts) reason += fmt::format(" --accept {}", name_of(doubt));
    return reason;
}

std::string advice_text(const Plan& plan) {
    std::string text;
    for (const std::string& line : plan.advice) text += fmt::format("note: {}\n", printable(line));
    for (const Remedy& remedy : plan.remedies) text += fmt::format("note: it would fit with {}\n", remedy.flags);
    return text;
}

std::string verdict_text(const Plan& plan, Palette palette) {
    if (plan.verdict == Verdict::fits) return advice_text(plan) + palette(Tone::good, "fits") + '\n';
    const std::string verdict =
        palette(tone_of(plan.verdict), plan.verdict == Verdict::undecided ? "undecided" : "does not fit");
    return fmt::format("{}{}: {}\n", advice_text(plan), verdict, verdict_reason(plan));
}

}  // namespace loadproof
