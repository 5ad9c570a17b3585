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
    {.architectures = "glm-dsa", .tail = Tail::mtp, .may_have_mla = true,
     .indexer = {.layers = Indexers::by_glm_version, .is_always_turned = true}},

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

// As of commit f5e6915. A name belongs here only once scripts/judge-llama-cpp passes for it.
constexpr Sliding listed_windows{.window = Window::required, .pattern = Pattern::listed};
constexpr auto families_of_the_newer_build = std::to_array<Family>({
    {.architectures = "hrm_text hy_v3 k2-horizon moshi pockettts qwen3tts sensenova_u1 talkie"},
    {.architectures = "nanbeige",      .repeats = Repeats::all_layers},
    {.architectures = "graniteswitch", .repeats = Repeats::a_router},

    {.architectures = "beam domynedge flint granite_swa kolibri1 maion-coder maple muse-spark spark2_5", .sliding = listed_windows},
    {.architectures = "limite muse-glimmer", .sliding = {.window = Window::required, .period = 4}},
    {.architectures = "ricursive",  .sliding = {.window = Window::required, .period = 5}},
    {.architectures = "mellum",     .sliding = {.window = Window::optional, .period = 4}},
    {.architectures = "cohere2moe", .sliding = {.window = Window::required, .pattern = Pattern::all_but_each_first, .period = 4}},
    {.architectures = "laguna",     .sliding = {.window = Window::optional, .pattern = Pattern::all_but_each_first, .period = 4}},

    {.architectures = "xing4_0",    .may_have_mla = true},
    {.architectures = "hy_v4",      .may_have_mla = true, .indexer = {.layers = Indexers::listed}},
    {.architectures = "deepseek32", .may_have_mla = true, .indexer = {.layers = Indexers::all, .is_always_turned = true}},
    {.architectures = "minimax-m3", .indexer = {.layers = Indexers::past_dense_layers}},
    {.architectures = "mistral-large4", .may_have_mla = true, .may_borrow_kv = true,
     .indexer = {.layers = Indexers::all_unless_listed, .is_always_turned = true}},
    {.architectures = "dots3note", .sliding = listed_windows, .may_have_mla = true,
     .indexer = {.layers = Indexers::listed, .is_always_turned = true}},

    {.architectures = "deepseek4", .sliding = {.window = Window::required, .pattern = Pattern::all}, .tail = Tail::cached,
     .indexer = {.is_always_turned = true}, .compression = Compression::in_each_layer},
    {.architectures = "deepseek41", .sliding = {.window = Window::required, .pattern = Pattern::all}, .tail = Tail::cached,
     .compression = Compression::shared_by_layers},

    {.architectures = "zaya1",             .mixers = MixerRule::both,        .state = StateRule::convolved_heads},
    {.architectures = "clover_moe zonos3", .mixers = MixerRule::by_interval, .state = StateRule::mamba_with_groups, .interval = 0},
    {.architectures = "minimax-01",        .mixers = MixerRule::by_interval, .state = StateRule::linear_attention,  .interval = 8},
    {.architectures = "qwen4exp",          .mixers = MixerRule::by_interval, .state = StateRule::mamba_with_groups,
     .indexer = {.layers = Indexers::all, .rows_when_pooled = 2}},
    {.architectures = "bailingmoe3 kimi-k3", .mixers = MixerRule::by_kv_heads, .state = StateRule::kda, .tail = Tail::cached,
     .may_have_mla = true},
    {.architectures = "kimi-k31",  .mixers = MixerRule::by_kv_heads, .state = StateRule::kda, .may_have_mla = true,
     .indexer = {.layers = Indexers::all_unless_listed}},
    {.architectures = "glm5-next", .mixers = MixerRule::by_kv_heads, .state = StateRule::kda, .may_have_mla = true,
     .indexer = {.layers = Indexers::all_unless_listed, .rows_when_pooled = 3}},
    {.architectures = "lfm3",     .sliding = listed_windows, .mixers = MixerRule::by_kv_heads, .state = StateRule::short_convolution},
    {.architectures = "inkling2", .sliding = listed_windows, .mixers = MixerRule::both, .state = StateRule::convolved_channels},
    {.architectures = "inkling2_loop", .sliding = listed_windows, .mixers = MixerRule::both, .state = StateRule::convolved_channels,
     .repeats = Repeats::the_core},
});
// clang-format on

const Family* family_among(std::span<const Family> table, std::string_view architecture) {
    const auto found = std::ranges::find_if(
        table, [architecture](const Family& family) { return has_word(family.architectures, architecture); });
    return found == table.end() ? nullptr : &*found;
}

}  // namespace

const Family* family_of(std::string_view architecture) {
    if (architecture == "gptoss") architecture = "gpt-oss";  // As Ollama's files spell it.
    const Family* in_both = family_among(families, architecture);
    return in_both != nullptr ? in_both : family_among(newer_families(), architecture);
}

std::span<const Family> all_families() { return families; }

std::span<const Family> newer_families() { return families_of_the_newer_build; }

bool is_only_in_the_newer_build(std::string_view architecture) {
    return family_among(newer_families(), architecture) != nullptr;
}

}  // namespace loadproof
