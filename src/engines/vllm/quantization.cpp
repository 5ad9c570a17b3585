// Restates from_config in vllm/model_executor/layers/quantization/*.py.
#include "engines/vllm/quantization.hpp"

#include "core/text.hpp"
#include "engines/vllm/model_classes.hpp"

namespace loadproof::vllm {
namespace {

Result<Quantization> in_groups(const ModelConfig& config, Storage storage, std::string_view bits_key,
                               std::string_view group_key) {
    const double bits = config.number(bits_key).value_or(0);
    const double group = config.number(group_key).value_or(0);
    const bool has_known_bits = bits == 4 || (bits == 8 && storage == Storage::gptq);
    if (!has_known_bits || (group != 32 && group != 64 && group != 128))
        return unproven(config.path(), fmt::format("{} with {} bits in groups of {}", name_of(storage), bits, group));
    return Quantization{storage, static_cast<std::uint64_t>(bits), static_cast<std::uint64_t>(group)};
}

Result<Quantization> of_compressed_tensors(const ModelConfig& config) {
    const auto groups = config.texts_in("quantization_config/config_groups", "weights/strategy");
    if (groups.size() != 1) return unproven(config.path(), "compressed-tensors with several schemes");
    if (config.has("quantization_config/kv_cache_scheme")) return unproven(config.path(), "a kv_cache_scheme");
    const auto& [name, strategy] = groups.front();
    const std::string scheme = fmt::format("quantization_config/config_groups/{}/", name);
    const std::string type = config.text(scheme + "weights/type");
    const bool is_symmetric = config.flag(scheme + "weights/symmetric") != false;
    if (is_symmetric && strategy == "group" && type == "int" && !config.has(scheme + "input_activations"))
        return in_groups(config, Storage::packed, scheme + "weights/num_bits", scheme + "weights/group_size");

    const bool scales_each_token = config.flag(scheme + "input_activations/dynamic") == true;
    if (is_symmetric && strategy == "channel" && config.number(scheme + "weights/num_bits") == 8 && scales_each_token)
        return Quantization{type == "float" ? Storage::fp8_rows : Storage::int8_rows, 8};
    return unproven(config.path(),
                    fmt::format("this scheme of compressed-tensors ({} by {})", excerpt(type), excerpt(strategy)));
}

}  // namespace

Result<Quantization> quantization_of(const ModelConfig& config) {
    if (!config.has("quantization_config")) return Quantization();
    const std::string method = lower_case(config.text("quantization_config/quant_method"));
    const auto says = [&config](std::string_view key, bool value) {
        return config.flag(fmt::format("quantization_config/{}", key)) == value;
    };
    if (method == "mxfp4") return Quantization{Storage::mxfp4, 4, 32};
    if (method == "compressed-tensors") return of_compressed_tensors(config);
    if (method == "fp8") {
        if (config.counts("quantization_config/weight_block_size") != std::vector<std::uint64_t>{128, 128})
            return unproven(config.path(), "fp8 other than in blocks of 128 by 128");
        return Quantization{Storage::fp8_blocks, 8, 128};
    }
    if (method != "awq" && method != "gptq") return unproven(config.path(), "the quant_method " + excerpt(method));
    if (says("desc_act", true)) return unproven(config.path(), "GPTQ with desc_act");
    if (says("sym", false) && method == "gptq") return unproven(config.path(), "asymmetric GPTQ");
    if (says("zero_point", false) && method == "awq") return unproven(config.path(), "AWQ without zero points");
    return in_groups(config, method == "awq" ? Storage::awq : Storage::gptq, "quantization_config/bits",
                     "quantization_config/group_size");
}

std::string_view name_of(Storage storage) {
    return std::array{"16-bit", "block FP8", "FP8", "INT8", "AWQ", "GPTQ", "packed integers", "MXFP4"}.at(
        std::to_underlying(storage));
}

}  // namespace loadproof::vllm
