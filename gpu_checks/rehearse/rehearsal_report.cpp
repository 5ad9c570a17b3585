#include <ranges>

#include <fmt/core.h>

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "rehearse/rehearsal.hpp"
#include "report/text_report.hpp"

namespace loadproof::rehearse {
namespace {

std::string words_for(const ledger::Holding& holding) {
    if (holding.kind == ledger::Kind::plain) return in_binary_units(holding.bytes);
    std::string kind(name_of(holding.kind));
    std::ranges::replace(kind, '_', ' ');
    return fmt::format("{} ({})", in_binary_units(holding.bytes), kind);
}

std::string gpu_text(std::size_t number, const ledger::Gpu& gpu, const ledger::Account& account, Verdict verdict) {
    constexpr std::uint64_t width = 30;
    const Bytes room = gpu.card.memory.minus_or_zero(gpu.reserve);
    const std::uint64_t cells =
        room == 0_B ? 0 : ((account.peak_charged.count() * width) + room.count() - 1) / room.count();
    std::string text = fmt::format("GPU {}  {} {:>10} of {}  {}\n", number, bar(cells, width),
                                   in_binary_units(account.peak), in_binary_units(room), printable(gpu.card.name));
    std::vector<std::string> largest;
    for (const ledger::Holding& holding : account.largest_at_peak) {
        if (holding.kind != ledger::Kind::virtual_memory) largest.push_back(words_for(holding));
    }
    if (!largest.empty()) text += fmt::format("       largest: {}\n", separated(largest, ", "));
    if (account.peak_charged.minus_or_zero(account.peak) > room.divided_down(width))
        text += fmt::format("       charged: {}, with rounding, page tables and allowances\n",
                            in_binary_units(account.peak_charged));
    std::vector<std::string> allowed;
    for (std::size_t at = 0; const Bytes bytes : account.peak_allowances) {
        const std::string_view name = ledger::overhead_names.at(at++);
        if (bytes > 0_B) allowed.push_back(fmt::format("{} for {}", in_binary_units(bytes), name));
    }
    if (!allowed.empty()) text += fmt::format("       allowed, as real cards take: {}\n", separated(allowed, ", "));
    if (account.peak_managed > 0_B) {
        text += fmt::format("       managed: {}, which CUDA moves to the host where it does not fit\n",
                            in_binary_units(account.peak_managed));
    }
    if (account.peak_pool > 0_B) text += fmt::format("       pool: grew to {}\n", in_binary_units(account.peak_pool));
    if (const auto& refusal = account.last_refusal) {
        text += fmt::format("       {}: {} with {} free\n",
                            verdict == Verdict::fits ? "recovered from refusing" : "refused", words_for(refusal->asked),
                            in_binary_units(refusal->free));
    }
    return text;
}

std::string host_text(const Rehearsal& rehearsal) {
    const Ending& ending = rehearsal.ending;
    std::vector<std::string> parts;
    const auto add = [&parts](Bytes bytes, std::string_view form) {
        if (bytes > 0_B) parts.push_back(fmt::format(fmt::runtime(form), in_binary_units(bytes)));
    };
    add(ending.mapped_weights, "{} of weights mapped");
    add(ending.peak_private, "up to {} private");
    add(rehearsal.peak_pinned, "{} pinned");
    std::string text = parts.empty() ? "" : fmt::format("host   {}\n", separated(parts, ", "));
    if (rehearsal.host_room && ending.host_need)
        text += fmt::format("{}needs {} of the {} free{}\n", text.empty() ? "host   " : "       ",
                            in_binary_units(*ending.host_need), in_binary_units(*rehearsal.host_room),
                            rehearsal.gpus.front().card.is_integrated ? ", with the GPU's share" : "");
    if (const auto& offload = ending.said.offload)
        text += fmt::format("The engine put {} of {} layers on the GPUs.\n", offload->gpu_layers, offload->layers);
    if (const auto& vllm = ending.said.vllm) {
        parts.clear();
        add(vllm->weights.value_or(0_B), "{} of weights");
        add(vllm->activations.value_or(0_B), "{} of activations");
        add(vllm->cache.value_or(0_B), "{} for its cache");
        if (vllm->tokens) parts.push_back(counted(*vllm->tokens, "token"));
        text += fmt::format("vLLM says: {}\n", separated(parts, ", "));
    }
    if (ending.image_side > 0) text += fmt::format("It was given an image of {0} by {0} pixels.\n", ending.image_side);
    return text;
}

std::string last_lines_text(std::string_view output) {
    constexpr std::size_t shown = 6;
    const std::vector<std::string_view> lines = split(output, '\n');
    std::string text = lines.empty() ? "" : "\nIts last output, all of which --verbose shows:\n";
    for (const std::string_view line : lines | std::views::drop(lines.size() - std::min(lines.size(), shown)))
        text += fmt::format("  {}\n", printable(line.substr(0, 200)));
    return text;
}

void write_gpu(JsonWriter& json, const ledger::Gpu& gpu, const ledger::Account& account) {
    const ComputeCapability& capability = gpu.card.capability;
    json.field("name", gpu.card.name)
        .field("compute_capability", fmt::format("{}.{}", capability.major, capability.minor));
    json.field("total_bytes", gpu.card.memory).field("reserve_bytes", gpu.reserve);
    json.field("peak_bytes", account.peak).field("peak_pool_bytes", account.peak_pool);
    json.field("peak_charged_bytes", account.peak_charged).field("peak_managed_bytes", account.peak_managed);
    json.field("allowance_bytes", [&] {
        for (std::size_t at = 0; const Bytes bytes : account.peak_allowances)
            json.field(ledger::overhead_names.at(at++), bytes);
    });
    const auto& refusal = account.last_refusal;
    json.field("refused_bytes", refusal ? refusal->asked.bytes : 0_B).field("refusals", account.refusals);
    json.field("free_at_refusal_bytes", refusal ? std::optional(refusal->free) : std::nullopt);
    json.objects("largest", account.largest_at_peak, [&json](const ledger::Holding& holding) {
        json.field("kind", name_of(holding.kind)).field("bytes", holding.bytes);
    });
}

}  // namespace

std::string rehearsal_text(const Rehearsal& rehearsal, Palette palette) {
    std::string text;
    std::vector<std::string> reserves;
    for (std::size_t gpu = 0; gpu < rehearsal.gpus.size() && rehearsal.verdict != Verdict::unavailable; ++gpu) {
        text += gpu_text(gpu, rehearsal.gpus[gpu], rehearsal.accounts[gpu], rehearsal.verdict);
        reserves.push_back(in_binary_units(rehearsal.gpus[gpu].reserve));
    }
    if (rehearsal.verdict != Verdict::unavailable) text += host_text(rehearsal);
    reserves.erase(std::unique(reserves.begin(), reserves.end()), reserves.end());
    if (!reserves.empty())
        text += fmt::format("Set aside on each GPU for CUDA itself: {}\n", separated(reserves, ", "));
    if (rehearsal.verdict == Verdict::inconclusive) text += last_lines_text(rehearsal.ending.said.last_lines);
    return fmt::format("{}{}{}: {}\n", text, text.empty() ? "" : "\n",
                       palette(tone_of(rehearsal.verdict), name_of(rehearsal.verdict)), printable(rehearsal.reason));
}

void write_rehearsal(JsonWriter& json, const Rehearsal& rehearsal) {
    const Ending& ending = rehearsal.ending;
    json.field("verdict", name_of(rehearsal.verdict)).field("reason", rehearsal.reason);
    json.field("filled_tokens", ending.filled_tokens);
    json.field("context_tokens", ending.context > 0 ? std::optional(ending.context) : std::nullopt);
    json.field("peak_pinned_bytes", rehearsal.peak_pinned);
    json.field("host", [&] {
        json.field("mapped_bytes", ending.mapped_weights).field("peak_private_bytes", ending.peak_private);
        json.field("free_bytes", rehearsal.host_room).field("need_bytes", ending.host_need);
        json.field("mapped_weights_fit", rehearsal.do_mapped_weights_fit());
    });
    json.object_or_null("offload", ending.said.offload, [](JsonWriter& fields, const Offload& offload) {
        fields.field("gpu_layers", offload.gpu_layers).field("layers", offload.layers);
    });
    json.object_or_null("engine_says", ending.said.vllm, [](JsonWriter& fields, const VllmFigures& said) {
        fields.field("weight_bytes", said.weights).field("activation_bytes", said.activations);
        fields.field("cache_bytes", said.cache).field("tokens", said.tokens);
    });
    json.field("chat_turns", ending.turns);
    json.field("image_side", ending.image_side > 0 ? std::optional(ending.image_side) : std::nullopt);
    json.objects("devices", std::views::iota(std::size_t{0}, rehearsal.gpus.size()),
                 [&](std::size_t gpu) { write_gpu(json, rehearsal.gpus[gpu], rehearsal.accounts[gpu]); });
    json.field("peak_ram_bytes", ending.peak_memory).field("milliseconds", ending.time.count());
    json.field("last_output", ending.said.last_lines);
}

}  // namespace loadproof::rehearse
