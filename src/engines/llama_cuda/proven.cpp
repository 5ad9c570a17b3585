#include "engines/llama_cuda/proven.hpp"

#include <functional>

#include "core/text.hpp"
#include "engines/llama_cuda/graph_table.hpp"
#include "engines/llama_cuda/step.hpp"

namespace loadproof::llama_cuda {
namespace {

// A name belongs in these only once scripts/judge-llama-cpp passes for it. That script reads them.
constexpr std::string_view proven =
    "afmoe apertus arcee arctic baichuan bailingmoe bailingmoe2 bailingmoe3 beam bloom chatglm clover_moe "
    "codeshell cohere2 cohere2moe command-r dbrx deci deepseek deepseek2 deepseek2-ocr deepseek32 deepseek4 dots1 "
    "dots3note ernie4_5 ernie4_5-moe exaone exaone-moe exaone4 falcon falcon-h1 flint gemma gemma2 gemma3 gemma4 "
    "glm-dsa glm4 glm4moe glm5-next gpt-oss gpt2 gptneox granite granite_swa granitehybrid granitemoe grok grovemoe "
    "hunyuan-dense hunyuan-moe hunyuan_vl hy_v3 internlm2 jais jais2 kimi-k3 kimi-k31 kimi-linear kolibri1 laguna "
    "lfm2 lfm2moe lfm3 llama llama4 maincoder maion-coder mamba2 maple mellum mimo2 minicpm minicpm3 "
    "minimax-m2 minimax-m3 mistral-large4 mistral3 mistral4 mpt muse-glimmer muse-spark nemotron nemotron_h "
    "nemotron_h_moe olmo olmo2 olmoe openelm orion paddleocr pangu-embedded phi2 phi3 phimoe plamo plamo3 qwen "
    "qwen2 qwen2moe qwen2vl qwen3 qwen35 qwen35moe qwen3moe qwen3next qwen3vl qwen3vlmoe qwen4exp refact seed_oss "
    "smallthinker smollm3 spark2_5 stablelm starcoder starcoder2 step35 xing4_0 xverse";

// These pass more between GPUs than any rule here counts, or attend in another way without flash attention.
constexpr std::string_view proven_on_one_gpu =
    "deepseek41 domynedge hy_v4 inkling2 k2-horizon limite nanbeige ricursive sensenova_u1 talkie zaya1";

constexpr std::string_view proven_with_mtp =
    "bailingmoe3 cohere2moe deepseek2 deepseek32 glm-dsa glm4moe glm5-next hy_v3 mellum qwen35 qwen35moe qwen3next "
    "step35 xing4_0";

std::string why_unproven_for_its_architecture(const LoadedModel& model, const Settings& settings, std::size_t gpus) {
    std::string none = "no bound is proven for the architecture " + excerpt(model.architecture);
    if (model.is_mtp) return has_word(proven_with_mtp, model.architecture) ? "" : none + " with MTP drafts";
    if (has_word(proven, model.architecture)) return {};
    if (!has_word(proven_on_one_gpu, model.architecture)) return none;
    return gpus == 1 && settings.cache.flash_attention ? "" : none + ", but on one GPU with flash attention";
}

// For any other the CPU does the attention, and the cache is copied there at every step.
bool has_a_flash_kernel(const LoadedLayer& layer) {
    const LayerCache& cache = layer.cache;
    if (cache.heads_read() == 0) return true;
    const std::uint64_t group = cache.heads / cache.heads_read();
    if ((cache.key_length == 576 || cache.key_length == 512) && cache.value_length == 512) return group >= 2;
    if (cache.key_length == 320 && cache.value_length == 256) return group > 0 && group % 32 == 0;
    if (cache.key_length == 192 && cache.value_length == 128) return group > 0 && group % 8 == 0;
    return cache.key_length == cache.value_length && has_word("64 80 96 112 128 256", std::to_string(cache.key_length));
}

// Weights of any other type stay on the host.
bool has_kernels_for_its_types(const LoadedLayer& layer) {
    return std::ranges::none_of(layer.tensors, [](const StoredTensor& stored) {
        return has_word("tq1_0 tq2_0 q8_1 q8_k f64 i8 i16 i32 i64", lower_case(stored.tensor->type->name));
    });
}

// Likewise for a recurrence, whose weights then stay on the host.
bool has_state_kernels(const LoadedModel& model, const LoadedLayer& layer) {
    const auto named = [&layer](std::string_view name) {
        return std::ranges::find(layer.tensors, name, &StoredTensor::name);
    };
    const auto convolution = named("ssm_conv1d.weight");
    if (convolution != layer.tensors.end() && convolution->tensor->shape[1] % 128 != 0) return false;
    if (!layer.cache.has_state || named("ssm_in.weight") == layer.tensors.end()) return true;
    if (named("ssm_x.weight") != layer.tensors.end()) return model.state_size == 16;
    const std::uint64_t of_all_heads = model.state_size * model.state_heads * 16 * sizeof(float);
    return has_word("64 96 128 256", std::to_string(model.state_size)) && of_all_heads > 0 &&
           model.cache_shape.recurrent_state.count() % of_all_heads == 0;
}

}  // namespace

std::string why_unproven(const LoadedModel& model, const Settings& settings, std::size_t gpus) {
    if (!model.not_placed.empty()) return "no rule places the tensor " + excerpt(model.not_placed.front());
    if (!std::ranges::all_of(model.layers, has_kernels_for_its_types))
        return "CUDA has no kernel for the type of some of its weights";
    if (settings.cache.flash_attention && !std::ranges::all_of(model.layers, has_a_flash_kernel))
        return "no bound is proven for flash attention with heads of this length";
    // ggml_cuda_fattn_kv_type_supported has every other type of cache.
    if (settings.cache.flash_attention &&
        (settings.cache.key_type == "iq4_nl" || settings.cache.value_type == "iq4_nl"))
        return "CUDA has no kernel for flash attention over an iq4_nl cache, so the CPU would attend";
    if (!std::ranges::all_of(model.layers, std::bind_front(has_state_kernels, std::cref(model))))
        return "no bound is proven for a recurrent state of this shape";
    const bool attends_in_its_own_way = picks_by_head(model, settings) || model.architecture.starts_with("inkling");
    if (attends_in_its_own_way && (settings.cache.key_type != "f16" || settings.cache.value_type != "f16"))
        return "no bound is proven for this kind of attention with a cache that is not f16";
    if (may_outgrow_its_graph_table(model, settings))
        return "its graph may have more nodes than llama.cpp makes room for, and llama.cpp then aborts";
    return why_unproven_for_its_architecture(model, settings, gpus);
}

bool may_keep_weights_off_the_gpus(const LoadedModel& model) {
    return !std::ranges::all_of(model.layers, [&model](const LoadedLayer& layer) {
        return has_kernels_for_its_types(layer) && has_state_kernels(model, layer);
    });
}

}  // namespace loadproof::llama_cuda
