#include "engines/llama_cpp/architectures.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace loadproof {
namespace {

// As of llama.cpp build 9222. A name belongs here only once `loadproof check --judge` passes for it.
// clang-format off
constexpr auto families = std::to_array<Family>({
    {.architectures =
        "apertus arcee arctic baichuan bailingmoe bitnet bloom chameleon chatglm codeshell cogvlm command-r dbrx deci "
        "deepseek deepseek2-ocr dots1 ernie4_5 ernie4_5-moe exaone falcon gemma gpt2 gptneox granite granitemoe "
        "grovemoe hunyuan-dense hunyuan-moe hunyuan_vl internlm2 jais jais2 llama llama-embed maincoder minicpm "
        "minicpm3 minimax-m2 mistral3 mpt nemotron olmo olmoe openelm orion paddleocr pangu-embedded phi2 phi3 phimoe "
        "plamo qwen qwen2 qwen2moe qwen2vl qwen3 qwen3moe qwen3vl qwen3vlmoe refact seed_oss smollm3 stablelm "
        "starcoder starcoder2 xverse"},
    {.architectures = "grok", .has_flash_attention = false},
    {.architectures = "bailingmoe2 glm4 glm4moe", .tail = Tail::mtp},

    {.architectures = "deepseek2 mistral4", .may_have_mla = true},
    {.architectures = "glm-dsa", .tail = Tail::mtp, .may_have_mla = true, .has_indexer = true},

    {.architectures = "gpt-oss",            .sliding = {.window = Window::required, .period = 2}},
    {.architectures = "afmoe cohere2 exaone-moe", .sliding = {.window = Window::required, .period = 4}},
    {.architectures = "olmo2",              .sliding = {.window = Window::optional, .period = 4}},
    {.architectures = "gemma3",             .sliding = {.window = Window::optional, .period = 6}},
    {.architectures = "plamo3",             .sliding = {.window = Window::optional, .period = 8}},
    {.architectures = "gemma2",             .sliding = {.window = Window::with_default, .cells = 4096, .period = 2}},
    {.architectures = "llama4",             .sliding = {.window = Window::fixed_unless_zero, .cells = 8192, .period = 4}},
    {.architectures = "exaone4",
     .sliding = {.window = Window::with_default, .cells = 4096, .period = 4, .only_with_layers = 64}},
    {.architectures = "smallthinker",
     .sliding = {.window = Window::fixed_if_given, .cells = 4096, .pattern = Pattern::all_but_each_first, .period = 4}},
    {.architectures = "gemma3n", .sliding = {.window = Window::required, .period = 5}, .tail = Tail::past_twenty},
    {.architectures = "gemma4",  .sliding = {.window = Window::required, .pattern = Pattern::listed}, .tail = Tail::shared_kv},
    {.architectures = "mimo2",   .sliding = {.window = Window::required, .pattern = Pattern::listed}, .tail = Tail::mtp},
    {.architectures = "step35",  .sliding = {.window = Window::required, .pattern = Pattern::listed}},

    {.architectures = "mamba",              .mixers = MixerRule::recurrent, .state = StateRule::mamba},
    {.architectures = "mamba2",             .mixers = MixerRule::recurrent, .state = StateRule::mamba_with_groups},
    {.architectures = "arwkv7 rwkv6 rwkv7", .mixers = MixerRule::recurrent, .state = StateRule::rwkv},

    {.architectures = "falcon-h1",                 .mixers = MixerRule::both,            .state = StateRule::mamba_with_groups},
    {.architectures = "jamba",                     .mixers = MixerRule::by_kv_heads,     .state = StateRule::mamba},
    {.architectures = "granitehybrid plamo2",      .mixers = MixerRule::by_kv_heads,     .state = StateRule::mamba_with_groups},
    {.architectures = "nemotron_h nemotron_h_moe", .mixers = MixerRule::by_feed_forward, .state = StateRule::mamba_with_groups},
    {.architectures = "qwen3next",                 .mixers = MixerRule::by_interval,     .state = StateRule::mamba_with_groups},
    {.architectures = "qwen35 qwen35moe", .mixers = MixerRule::by_interval, .state = StateRule::mamba_with_groups, .tail = Tail::mtp},
    {.architectures = "kimi-linear",      .mixers = MixerRule::by_kv_heads, .state = StateRule::kda, .may_have_mla = true},
    {.architectures = "lfm2moe",          .mixers = MixerRule::by_kv_heads, .state = StateRule::short_convolution},
    {.architectures = "lfm2", .sliding = {.window = Window::optional, .pattern = Pattern::all},
     .mixers = MixerRule::by_kv_heads, .state = StateRule::short_convolution},
});
// clang-format on

}  // namespace

const Family* family_of(std::string_view architecture) {
    if (architecture == "gptoss") architecture = "gpt-oss";  // As Ollama's files spell it.
    const auto* found = std::ranges::find_if(
        families, [architecture](const Family& family) { return has_word(family.architectures, architecture); });
    return found == families.end() ? nullptr : found;
}

std::span<const Family> all_families() { return families; }

}  // namespace loadproof
