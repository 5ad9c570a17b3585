#include "rehearse/engine_output.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "core/text.hpp"
#include "os/descriptor.hpp"
#include "report/escape.hpp"

namespace loadproof::rehearse {
namespace {

// NVIDIA's names go on with a capital after the library's own part: cuInit and cublasSgemm, but not custom_op.
bool is_cudas(std::string_view name) {
    const auto capital = std::ranges::find_if(name, [](unsigned char c) { return std::isupper(c) != 0; });
    return capital != name.end() &&
           has_word("cu cuda __cuda cublas cudnn nccl nvml nvrtc", std::string_view(name.begin(), capital));
}

std::optional<Offload> offload_in(std::string_view line) {
    const std::vector<std::string_view> counts = split(word_after("offloaded ", line), '/');
    if (counts.size() != 2 || !line.contains(" layers to GPU")) return std::nullopt;
    const auto gpu_layers = parse_digits(counts[0]);
    const auto layers = parse_digits(counts[1]);
    return gpu_layers && layers ? std::optional(Offload{*gpu_layers, *layers}) : std::nullopt;
}

// A cache that is less than nothing counts as none.
std::optional<Bytes> gibibytes_after(std::string_view lead, std::string_view line) {
    const std::string_view word = word_after(lead, line);
    double gibibytes = 0;
    if (std::from_chars(word.begin(), word.end(), gibibytes).ec != std::errc() || !std::isfinite(gibibytes))
        return std::nullopt;
    return Bytes::of(static_cast<std::uint64_t>(std::clamp(gibibytes, 0.0, 1e6) * 0x1p30));
}

// A worker's lines start as "(Worker_PP0_TP1 pid=7)" does.
bool is_of_a_later_rank(std::string_view line) {
    const std::string_view process = line.substr(0, line.find(" pid="));
    return process != line && process.substr(std::min(process.rfind('('), process.size())).find_first_of("123456789") !=
                                  std::string_view::npos;
}

void read_vllms_figures(std::optional<VllmFigures>& figures, std::string_view line) {
    if (is_of_a_later_rank(line)) return;
    if (const auto weights = gibibytes_after("Model loading took ", line)) figures = {.weights = weights};
    if (!figures) return;
    if (const auto peak = gibibytes_after("torch peak memory increase: ", line)) figures->activations = peak;
    if (const auto cache = gibibytes_after("Available KV cache memory: ", line)) figures->cache = cache;
    // Newer releases size it again once they have warmed up.
    if (line.contains("Extended KV cache to ")) figures->cache = gibibytes_after(" blocks (", line);
    constexpr std::string_view lead = "GPU KV cache size: ";
    if (const std::size_t at = line.find(lead); at != std::string_view::npos) {
        std::string digits(line.substr(at + lead.size(), line.find(" tokens", at) - at - lead.size()));
        std::erase(digits, ',');
        figures->tokens = parse_digits(digits);
    }
}

void read_cpu_layers(std::vector<std::uint64_t>& layers, std::string_view line) {
    constexpr std::string_view lead = "MoE layers for CPU decode ([";
    const std::size_t at = line.find(lead);
    if (at == std::string_view::npos) return;
    layers.clear();
    const std::string_view rest = line.substr(at + lead.size());
    for (const std::string_view word : split(rest.substr(0, rest.find(']')), ',')) {
        if (const auto layer = parse_digits(trimmed(word))) layers.push_back(*layer);
    }
}

// Empty for any other line.
std::string_view shortage_in(std::string_view line) {
    const std::size_t start = line.find("ValueError: ");
    const auto says = [line](std::string_view words) { return line.contains(words); };
    const bool is_short =
        says("No available memory for the cache blocks") || says("larger than the available KV cache memory") ||
        says("is less than desired GPU memory utilization") || says("exceeds available Mamba cache blocks");
    return start != std::string_view::npos && is_short ? trimmed(line.substr(line.find(' ', start))) : "";
}

}  // namespace

std::string_view word_after(std::string_view lead, std::string_view line) {
    const std::size_t at = line.find(lead);
    const std::string_view rest = at == std::string_view::npos ? "" : line.substr(at + lead.size());
    return rest.substr(0, rest.find_first_of(", \r\n"));
}

std::string_view EngineOutput::last_line() const {
    const std::string_view lines = trimmed(words_.last_lines);
    return lines.substr(lines.find_last_of("\r\n") + 1);
}

void EngineOutput::add(std::string_view text) {
    constexpr std::size_t longest_line = 65'536;
    std::string_view rest = unfinished_line_.append(text);
    for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
        take_line(rest.substr(0, end + 1));
        rest.remove_prefix(end + 1);
    }
    if (rest.size() > longest_line) take_line(std::exchange(rest, {}));
    unfinished_line_.erase(0, unfinished_line_.size() - rest.size());
}

EngineWords EngineOutput::finish() {
    if (!unfinished_line_.empty()) take_line(std::exchange(unfinished_line_, {}));
    return words_;
}

void EngineOutput::take_line(std::string_view line) {
    constexpr std::size_t kept = 8192;
    const std::string hidden = secrets_.hidden_in(line);
    // An engine prints what the model's header says, and that must stay text.
    if (is_shown_) std::ignore = write_all(STDERR_FILENO, printable(hidden.substr(0, hidden.find('\n'))) + '\n');
    std::string& last = words_.last_lines.append(hidden);
    last.erase(0, last.size() - std::min(last.size(), kept));

    const std::string_view undefined = word_after("undefined symbol: ", line);
    if (words_.undefined_call.empty() && is_cudas(undefined)) words_.undefined_call = undefined;

    read_vllms_figures(words_.vllm, line);
    read_cpu_layers(words_.cpu_layers, line);
    if (words_.shortage.empty()) words_.shortage = shortage_in(hidden);

    // An engine may try several placements, and a draft has fewer layers than its model.
    const std::optional<Offload> offload = offload_in(line);
    if (offload && offload->layers >= words_.offload.value_or(Offload()).layers) words_.offload = offload;
}

}  // namespace loadproof::rehearse
