// A whole model as its quantiser writes it.
#include <fmt/core.h>

#include "case/separated.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

using enum Quantisation;

std::string_view module_of(const Tensor& tensor) {
    return std::string_view(tensor.name).substr(0, tensor.name.rfind('.'));
}

bool is_a_linear_layer(const Tensor& tensor) { return tensor.name.ends_with(".weight") && tensor.shape.size() == 2; }

// Routers, towers and the narrowest projections are left as they are. Only MLX takes the embeddings too.
bool is_quantised(const Tensor& tensor, const Body& body) {
    const std::string_view module = module_of(tensor);
    const std::string_view last = module.substr(module.rfind('.') + 1);
    if (body.quantisation == mlx && (last == "embed_tokens" || last == "lm_head")) return true;
    if (!is_a_linear_layer(tensor) || module.contains("visual") || last == "eh_proj") return false;
    return last.ends_with("_proj") || last.starts_with("in_proj_qkv") || last == "in_proj_z" || last.ends_with("mqa") ||
           (last.size() == 2 && last[0] == 'w');
}

void add_quantised(std::vector<Tensor>& all, const Tensor& matrix, const Body& body) {
    const auto add = [&](std::string_view name, std::string dtype, std::vector<std::uint64_t> shape) {
        all.push_back({fmt::format("{}.{}", module_of(matrix), name), std::move(dtype), std::move(shape)});
    };
    const auto in_units_of = [](std::uint64_t unit, std::uint64_t count) { return (count + unit - 1) / unit; };
    const std::uint64_t rows = matrix.shape[0];
    const std::uint64_t columns = matrix.shape[1];
    const std::uint64_t groups = in_units_of(body.group_size, columns);
    const std::uint64_t in_a_word = body.quantisation == gptq_int8 ? 4 : 8;
    if (body.quantisation == fp8_block) {
        add("weight", "F8_E4M3", matrix.shape);
        add("weight_scale_inv", "F32", {in_units_of(128, rows), in_units_of(128, columns)});
    } else if (body.quantisation == packed) {
        add("weight_packed", "I32", {rows, in_units_of(in_a_word, columns)});
        add("weight_scale", matrix.dtype, {rows, groups});
        add("weight_shape", "I64", {2});
    } else if (body.quantisation == nvfp4) {
        add("weight", "U8", {rows, in_units_of(2, columns)});
        add("weight_scale", "F8_E4M3", {rows, in_units_of(16, columns)});
        for (const char* scale : {"weight_scale_2", "input_scale"}) add(scale, "F32", {});
    } else if (body.quantisation == mlx) {
        add("weight", "U32", {rows, in_units_of(in_a_word, columns)});
        for (const char* each : {"scales", "biases"}) add(each, matrix.dtype, {rows, groups});
    } else if (body.quantisation >= fp8_channels) {
        add("weight", body.quantisation == fp8_channels ? "F8_E4M3" : "I8", matrix.shape);
        add("weight_scale", matrix.dtype, {rows, 1});
    } else {
        if (body.quantisation == awq) add("qweight", "I32", {columns, in_units_of(in_a_word, rows)});
        if (body.quantisation != awq) add("qweight", "I32", {in_units_of(in_a_word, columns), rows});
        if (body.quantisation != awq) add("g_idx", "I32", {columns});
        add("qzeros", "I32", {groups, in_units_of(in_a_word, rows)});
        add("scales", matrix.dtype, {groups, rows});
    }
}

// Each in quotes. The routed experts are all quantised, so two of them will do to find these.
std::vector<std::string> plain_modules_of(Case example) {
    const Body body = *example.body();
    example.decoder->body->quantisation = none;
    if (auto& experts = std::get<SafetensorsModel>(example.model).experts) experts->experts = 2;
    std::vector<std::string> plain;
    for (const Shard& shard : with_whole_tensors(example).shards) {
        for (const Tensor& tensor : shard.tensors) {
            if (is_a_linear_layer(tensor) && !is_quantised(tensor, body))
                plain.push_back(fmt::format(R"("{}")", module_of(tensor)));
        }
    }
    return plain;
}

}  // namespace

std::string modelopt_config(const Case& example) {
    return fmt::format(R"({{"producer": {{"name": "modelopt"}}, "quantization": {{"quant_algo": "NVFP4", )"
                       R"("kv_cache_quant_algo": {}, "group_size": 16, "exclude_modules": [{}]}}}})",
                       example.body()->asks_for_an_fp8_cache ? R"("FP8")" : "null",
                       separated(plain_modules_of(example), ", "));
}

std::vector<Tensor> as_served(std::vector<Tensor> tensors, const Body& body) {
    if (body.quantisation == none && body.precision == Precision::bfloat16) return tensors;
    std::vector<Tensor> all;
    for (Tensor& tensor : tensors) {
        tensor.dtype = std::array{"BF16", "F16", "F32"}.at(std::to_underlying(body.precision));
        tensor.pattern.reset();
        const std::vector<std::uint64_t>& shape = tensor.shape;
        if (body.quantisation == mxfp4 && tensor.name.ends_with("_proj") && shape.size() == 3) {
            all.push_back({tensor.name + "_blocks", "U8", {shape[0], shape[2], shape[1] / 32, 16}});
            all.push_back({tensor.name + "_scales", "U8", {shape[0], shape[2], shape[1] / 32}});
        } else if (body.quantisation != none && body.quantisation != mxfp4 && is_quantised(tensor, body)) {
            add_quantised(all, tensor, body);
        } else {
            all.push_back(std::move(tensor));
        }
    }
    return all;
}

std::string quantization_config(const Case& example) {
    const Body& body = *example.body();
    if (body.quantisation == mxfp4) return R"({"quant_method": "mxfp4"})";
    if (body.quantisation == gptq || body.quantisation == gptq_int8)
        return fmt::format(
            R"({{"quant_method": "gptq", "bits": {}, "group_size": {}, "desc_act": false, "sym": true}})",
            body.quantisation == gptq ? 4 : 8, body.group_size);
    if (body.quantisation == mlx) return fmt::format(R"({{"group_size": {}, "bits": 4}})", body.group_size);
    const std::vector<std::string> plain = plain_modules_of(example);
    if (body.quantisation == nvfp4)
        return fmt::format(R"({{"quant_method": "modelopt", "quant_algo": "NVFP4", "ignore": [{}]}})",
                           separated(plain, ", "));
    if (body.quantisation <= awq) {
        const std::string method =
            body.quantisation == awq
                ? fmt::format(R"("awq", "bits": 4, "group_size": {}, "zero_point": true, "version": "gemm")",
                              body.group_size)
                : R"("fp8", "activation_scheme": "dynamic", "weight_block_size": [128, 128])";
        return fmt::format(R"({{"quant_method": {}, "modules_to_not_convert": [{}]}})", method, separated(plain, ", "));
    }
    const std::string_view type = body.quantisation == fp8_channels ? "float" : "int";
    const auto scheme = [type](std::string_view rest) {
        return fmt::format(R"({{"type": "{}", "symmetric": true, {}}})", type, rest);
    };
    const bool is_packed = body.quantisation == packed;
    const std::string_view cache =
        body.asks_for_an_fp8_cache ? R"("kv_cache_scheme": {"type": "float", "num_bits": 8, "strategy": "tensor"}, )"
                                   : "";
    return fmt::format(
        R"({{"quant_method": "compressed-tensors", "format": "{}-quantized", "ignore": [{}], {}"config_groups": )"
        R"({{"group_0": {{"targets": ["Linear"], "weights": {}, "input_activations": {}}}}}}})",
        is_packed ? "pack" : type, separated(plain, ", "), cache,
        scheme(is_packed ? fmt::format(R"("num_bits": 4, "strategy": "group", "group_size": {})", body.group_size)
                         : R"("num_bits": 8, "strategy": "channel")"),
        is_packed ? "null" : scheme(R"("num_bits": 8, "strategy": "token", "dynamic": true)"));
}

}  // namespace loadproof::cases
