#include <algorithm>

#include "core/text.hpp"
#include "experts/stored_experts.hpp"

namespace loadproof {
namespace {

using enum BankFormat;

// What the configs say of the experts.
struct Declared {
    std::string method;  // Empty where nothing is quantised.
    std::optional<BankFormat> format;
    std::string dtype;
};

std::optional<BankFormat> modelopt_format(const ModelConfig& config, const std::string& section) {
    if (config.text(section + "/quant_algo").ends_with("NVFP4")) return nvfp4;
    auto layers = config.texts_in(section + "/quantized_layers", "quant_algo");
    std::erase_if(layers, [](const auto& layer) {
        return !(layer.first + '.').contains(".experts.") || layer.first.starts_with("mtp.");
    });
    const bool is_nvfp4 = !layers.empty() && std::ranges::all_of(layers, [](const auto& layer) {
        return layer.second.ends_with("NVFP4");
    });
    return is_nvfp4 ? std::optional(nvfp4) : std::nullopt;
}

// A scheme of compressed-tensors, and the modules that it is for.
struct QuantisationGroup {
    std::optional<BankFormat> format;
    bool names_experts = false;
};

bool has_square_blocks(const ModelConfig& config, std::string_view key) {
    return config.counts(key) == std::vector<std::uint64_t>{128, 128};
}

QuantisationGroup group_at(const ModelConfig& config, const std::string& section) {
    const auto is_for_experts = [](const std::string& target) {
        return target.contains("experts") && !target.contains("shared_expert");
    };
    QuantisationGroup group{.names_experts = std::ranges::any_of(config.texts(section + "/targets"), is_for_experts)};
    if (has_square_blocks(config, section + "/weights/block_structure")) group.format = fp8_block;
    // Only NVFP4 has a scale for each group and one for the tensor.
    if (config.text(section + "/format") == "nvfp4-pack-quantized") group.format = nvfp4;
    if (config.text(section + "/weights/strategy") == "tensor_group") group.format = nvfp4;
    return group;
}

// The format of the groups that name the experts or, where none does, of all of them.
std::optional<BankFormat> format_by_groups(const ModelConfig& config) {
    constexpr std::size_t most_groups = 64;
    const std::string section = "quantization_config/config_groups";
    const auto names = config.texts_in(section, "");
    if (names.empty() || names.size() > most_groups) return std::nullopt;

    std::vector<QuantisationGroup> groups;
    groups.reserve(names.size());
    for (const auto& [name, unused] : names) groups.push_back(group_at(config, fmt::format("{}/{}", section, name)));
    if (std::ranges::any_of(groups, &QuantisationGroup::names_experts))
        std::erase_if(groups, [](const QuantisationGroup& group) { return !group.names_experts; });

    // The tensors' names tell NVFP4 from any other scheme, but not FP8 in blocks from FP8 by rows.
    if (std::ranges::count(groups, nvfp4, &QuantisationGroup::format) > 0) return nvfp4;
    const bool is_all_in_blocks =
        std::ranges::count(groups, fp8_block, &QuantisationGroup::format) == std::ssize(groups);
    return is_all_in_blocks ? std::optional(fp8_block) : std::nullopt;
}

std::optional<BankFormat> format_by_method(const ModelConfig& config, std::string_view method) {
    if (config.text("expert_dtype") == "fp4" || config.text("quantization_config/expert_dtype") == "fp4") return ds_fp4;
    if (method == "mxfp4") return mxfp4;
    if (method == "q4_0") return q4_0;
    if (method == "fp8" && has_square_blocks(config, "quantization_config/weight_block_size")) return fp8_block;
    if (const auto format = format_by_groups(config)) return format;
    if (config.text("quantization_config/format") == "nvfp4-pack-quantized") return nvfp4;
    return modelopt_format(config, "quantization_config");
}

Result<Declared> declared_in(const ModelConfig& config, Source& source) {
    Declared declared{.method = config.text("quantization_config/quant_method"), .dtype = config.text("dtype")};
    if (declared.dtype.empty()) declared.dtype = config.text("torch_dtype");
    declared.format = format_by_method(config, declared.method);
    if (declared.format) return declared;
    if (const auto modelopt = TRY(ModelConfig::read(source, "hf_quant_config.json"))) {
        declared.method = "modelopt";
        declared.format = modelopt_format(*modelopt, "quantization");
    }
    return declared;
}

std::optional<BankFormat> format_by_names(const StoredProjection& stored, const Declared& declared) {
    const auto if_declared = [&declared](BankFormat format) {
        return declared.format == format ? declared.format : std::nullopt;
    };
    if (stored.has(Suffix::unknown) || stored.tensors_of(Part::weight).empty()) return std::nullopt;
    if (stored.has(Suffix::blocks)) return mxfp4;
    if (stored.has(Suffix::global_scale)) return declared.method.empty() ? nvfp4 : if_declared(nvfp4);
    if (!stored.tensors_of(Part::scale).empty()) {
        if (declared.method.empty() && !declared.format && stored.has(Suffix::inverse_scale)) return fp8_block;
        if (declared.format == ds_fp4) return stored.has(Suffix::inverse_scale) ? std::nullopt : declared.format;
        return if_declared(fp8_block);
    }

    // With no scales, only a header can show that the experts were left out of a declared quantisation.
    const bool has_header = stored[Suffix::weight].front().tensor != nullptr;
    if (has_header && declared.format == q4_0) return q4_0;
    const bool is_half = declared.dtype.ends_with("float16");
    return has_header || (declared.method.empty() && is_half) ? std::optional(bf16) : std::nullopt;
}

bool is_stored_as(BankFormat format, const ElementType& type) {
    if (format == bf16) return type.name == "BF16" || type.name == "F16";
    if (format == fp8_block) return type.name.starts_with("F8_");
    return type.name == "U8" || type.name == "I8" || type.name == "F4";
}

Detected format_of(const StoredProjection& stored, const Declared& declared) {
    const auto format = format_by_names(stored, declared);
    if (!format)
        return std::unexpected("are in no known bank format" +
                               (declared.method.empty() ? "" : ", by the method " + excerpt(declared.method)));
    const ElementType* checked = nullptr;
    for (const ExpertTensor& each : stored.tensors_of(Part::weight)) {
        if (each.tensor == nullptr || std::exchange(checked, each.tensor->type) == each.tensor->type) continue;
        if (!is_stored_as(*format, *checked))
            return std::unexpected(fmt::format("are stored as {}, which is not {}", checked->name, name_of(*format)));
    }
    return *format;
}

}  // namespace

Result<Detected> detect_format(const StoredExperts& experts, const ModelConfig& config, Source& source) {
    const Declared declared = TRY(declared_in(config, source));
    std::optional<BankFormat> first;
    for (const auto& [number, layer] : experts.layers) {
        for (const auto& [projection, stored] : layer) {
            Detected format = format_of(stored, declared);
            if (format && *format != first.value_or(*format))
                format = std::unexpected(fmt::format("are {}, and others are {}", name_of(*format), name_of(*first)));
            if (!format) return Detected(std::unexpect, fmt::format("layer {}'s experts {}", number, format.error()));
            first = *format;
        }
    }
    return Detected(first.value());
}

}  // namespace loadproof
