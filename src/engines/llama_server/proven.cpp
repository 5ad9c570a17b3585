#include "engines/llama_server/proven.hpp"

#include "core/text.hpp"

namespace loadproof::llama_server {
namespace {

// For any other the CPU does the attention, and the cache is copied there at every step.
bool has_a_flash_kernel(const LoadedLayer& layer) {
    const LayerCache& cache = layer.cache;
    if (cache.kv_heads == 0) return true;
    if (cache.key_length == 576 && cache.value_length == 512) return layer.heads >= 2 * cache.kv_heads;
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
    if (!layer.cache.has_state || model.architecture.starts_with("qwen")) return true;
    const std::uint64_t of_all_heads = model.state_size * model.state_heads * 16 * sizeof(float);
    return has_word("64 96 128 256", std::to_string(model.state_size)) && of_all_heads > 0 &&
           model.cache_shape.recurrent_state.count() % of_all_heads == 0;
}

}  // namespace

// A name belongs here only once scripts/judge-llama-cpp passes for it.
std::string_view proven_architectures() {
    return "bailingmoe2 cohere2 command-r deepseek deepseek2 dots1 ernie4_5-moe exaone4 falcon gemma gemma2 gemma3 "
           "glm4 glm4moe gpt-oss granite granitemoe hunyuan-moe internlm2 llama mamba2 minimax-m2 mistral3 nemotron "
           "nemotron_h_moe olmo2 olmoe phi3 qwen2 qwen2moe qwen3 qwen35 qwen35moe qwen3moe qwen3next qwen3vl "
           "qwen3vlmoe seed_oss smollm3 starcoder2";
}

std::string why_unproven(const LoadedModel& model, const Settings& settings) {
    if (!has_word(proven_architectures(), model.architecture))
        return "no bound is proven for the architecture " + excerpt(model.architecture);
    if (!model.not_placed.empty()) return "no rule places the tensor " + excerpt(model.not_placed.front());
    if (!std::ranges::all_of(model.layers, has_kernels_for_its_types))
        return "CUDA has no kernel for the type of some of its weights";
    if (settings.flash_attention && !std::ranges::all_of(model.layers, has_a_flash_kernel))
        return "no bound is proven for flash attention with heads of this length";
    if (!std::ranges::all_of(model.layers, std::bind_front(has_state_kernels, std::cref(model))))
        return "no bound is proven for a recurrent state of this shape";
    return {};
}

}  // namespace loadproof::llama_server
