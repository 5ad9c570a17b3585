#include "case/families.hpp"

#include <array>
#include <map>
#include <ranges>
#include <unordered_map>

namespace loadproof::cases {
namespace {

constexpr std::uint32_t usual = groups_heads | any_head_length;
constexpr std::uint32_t varied_heads = usual | heads_by_layer;

// clang-format off
constexpr auto families = std::to_array<Family>({
    {"llama apertus arcee bailingmoe ernie4_5 ernie4_5-moe exaone gemma granite granitemoe grovemoe hunyuan-dense "
     "hunyuan-moe hunyuan_vl maincoder minicpm minimax-m2 mistral3 paddleocr pangu-embedded qwen3 qwen3moe qwen3vl "
     "qwen3vlmoe refact seed_oss smollm3", usual},
    {"qwen2 arctic baichuan bitnet bloom chameleon chatglm codeshell command-r dbrx deepseek falcon gpt2 gptneox "
     "internlm2 jais mpt nemotron olmo orion phi2 phi3 phimoe plamo qwen qwen2moe qwen2vl stablelm starcoder "
     "starcoder2 xverse", groups_heads},
    {"olmoe deepseek2-ocr jais2 cogvlm"},
    {"dots1", any_head_length},
    {"deci llama-embed openelm", varied_heads},
    {"grok", groups_heads | no_flash_attention},
    {"glm4moe glm4", usual | skips_mtp},
    {"bailingmoe2", groups_heads | skips_mtp},
    {"minicpm3", low_rank},
    {"deepseek2 mistral4", low_rank | may_compress},
    {"glm-dsa", low_rank | may_compress | skips_mtp},

    {"gpt-oss", usual | needs_window, 2},
    {"cohere2", groups_heads | needs_window, 4},
    {"afmoe exaone-moe", usual | needs_window, 4},
    {"olmo2", groups_heads, 4},
    {"gemma3", usual, 6},
    {"plamo3", varied_heads | unlike_values, 8},
    {"gemma2", usual | slides_unasked, 2, 4096},
    {"llama4", usual | slides_unasked | fixed_window, 4, 8192},
    {"exaone4", groups_heads | slides_unasked | slides_at_64_layers, 4, 4096},
    {"smallthinker", usual | fixed_window | full_layer_first, 4, 4096},
    {"gemma3n", usual | needs_window | shares_past_20, 5},
    {"gemma4", varied_heads | needs_window | lists_sliding | shares_tail},
    {"mimo2", varied_heads | unlike_values | needs_window | lists_sliding | skips_mtp},
    {"step35", varied_heads | unlike_values | needs_window | lists_sliding},

    {"mamba", never_attends, 0, 0, Recurrence::mamba},
    {"mamba2", never_attends, 0, 0, Recurrence::mamba2},
    {"rwkv6 rwkv7 arwkv7", never_attends, 0, 0, Recurrence::rwkv},
    {"falcon-h1", usual | both_in_each, 0, 0, Recurrence::mamba2},
    {"jamba", groups_heads | heads_by_layer | lists_recurrent, 0, 0, Recurrence::mamba},
    {"plamo2", varied_heads | unlike_values | lists_recurrent, 0, 0, Recurrence::mamba},
    {"granitehybrid", varied_heads | lists_recurrent, 0, 0, Recurrence::mamba2},
    {"nemotron_h nemotron_h_moe", varied_heads | lists_recurrent | lists_feed_forward, 0, 0, Recurrence::mamba2},
    {"qwen3next", usual | attends_by_period, 0, 0, Recurrence::delta_net},
    {"qwen35 qwen35moe", usual | attends_by_period | skips_mtp, 0, 0, Recurrence::delta_net},
    {"kimi-linear", low_rank | may_compress | lists_recurrent, 0, 0, Recurrence::kda},
    {"lfm2", groups_heads | heads_by_layer | lists_recurrent | all_slide, 0, 0, Recurrence::convolution},
    {"lfm2moe", groups_heads | heads_by_layer | lists_recurrent, 0, 0, Recurrence::convolution},
});
// clang-format on

}  // namespace

std::vector<std::string_view> Family::names() const {
    std::vector<std::string_view> all;
    for (const auto& word : std::views::split(architectures, ' ')) all.emplace_back(word.begin(), word.end());
    return all;
}

std::span<const Family> all_families() { return families; }

const Family* family_of(std::string_view architecture) {
    static const auto by_name = [] {
        std::unordered_map<std::string_view, const Family*> all;
        for (const Family& family : families) {
            for (const std::string_view name : family.names()) all[name] = &family;
        }
        return all;
    }();
    const auto found = by_name.find(architecture);
    return found == by_name.end() ? nullptr : found->second;
}

std::uint64_t true_window(const Decoder& decoder, const Family& family) {
    if (family.has(slides_at_64_layers) && decoder.blocks.size() != 64) return 0;
    if (!decoder.window) return family.has(slides_unasked) ? family.own_window : 0;
    return family.has(fixed_window) && *decoder.window > 0 ? family.own_window : *decoder.window;
}

Mixer true_mixer(const Decoder& decoder, std::size_t layer, Build build) {
    const Family& family = *family_of(decoder.architecture);
    const Mixer listed = decoder.blocks[layer].mixer;
    if (family.has(never_attends)) return Mixer::recurrent;
    const bool obeys_the_list = decoder.lists_pattern && build == Build::newer;
    if (family.has(attends_by_period) && obeys_the_list)
        return decoder.lists(layer) ? Mixer::recurrent : Mixer::attention;
    if (family.has(attends_by_period))
        return (layer + 1) % decoder.period.value_or(4) == 0 ? Mixer::attention : Mixer::recurrent;
    if (listed != Mixer::attention || true_window(decoder, family) == 0) return listed;
    if (family.has(all_slide)) return Mixer::sliding;
    if (family.sliding_period == 0) return Mixer::attention;
    if (obeys_the_list) return decoder.lists(layer) ? Mixer::sliding : Mixer::attention;
    const std::uint64_t period = decoder.period.value_or(family.sliding_period);
    const bool is_full = period > 0 && (layer + (family.has(full_layer_first) ? 0 : 1)) % period == 0;
    return is_full ? Mixer::attention : Mixer::sliding;
}

bool has_no_attention(std::string_view architecture) {
    const Family* family = family_of(architecture);
    return family != nullptr && family->has(never_attends);
}

std::uint64_t inner_size_of(const Decoder& decoder) {
    const Recurrence recurrence = family_of(decoder.architecture)->recurrence;
    const bool is_by_head = recurrence == Recurrence::delta_net || recurrence == Recurrence::kda;
    return is_by_head ? decoder.heads * decoder.state_size : 2 * decoder.embedding();
}

std::string_view model_type_of(std::string_view architecture) {
    static const std::map<std::string_view, std::string_view> model_types{{"llama", "llama"},
                                                                          {"qwen2", "qwen2"},
                                                                          {"gemma2", "gemma2"},
                                                                          {"gemma3", "gemma3_text"},
                                                                          {"gemma4", "gemma4_text"},
                                                                          {"gpt-oss", "gpt_oss"},
                                                                          {"llama4", "llama4_text"},
                                                                          {"deepseek2", "deepseek_v3"},
                                                                          {"qwen35", "qwen3_5_text"},
                                                                          {"mamba", "mamba"},
                                                                          {"mamba2", "mamba2"},
                                                                          {"falcon-h1", "falcon_h1"},
                                                                          {"nemotron_h", "nemotron_h"},
                                                                          {"lfm2", "lfm2"},
                                                                          {"granitehybrid", "granitemoehybrid"},
                                                                          {"t5", "t5"}};
    const auto found = model_types.find(architecture);
    return found == model_types.end() ? "" : found->second;
}

}  // namespace loadproof::cases
