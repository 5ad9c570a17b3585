// Restates _prepare_weights in vllm/model_executor/model_loader/default_loader.py.
#include "engines/vllm/stored_weights.hpp"

#include <map>
#include <ranges>

#include "core/text.hpp"
#include "engines/vllm/consistency.hpp"
#include "model/tensor_roles.hpp"

namespace loadproof::vllm {
namespace {

struct ParsedName {
    Home home{};
    std::uint64_t layer = 0;
    std::string module;
    std::string_view leaf;  // Empty for a tensor that is a module by itself.
};

constexpr std::string_view leaves = "weight bias qweight weight_packed blocks";

// They are sized by their matrix, since vLLM does not keep them as they are stored.
constexpr std::string_view scales = "weight_scale_inv weight_scale weight_shape qzeros scales g_idx";

std::optional<ParsedName> parsed(std::string_view name) {
    constexpr auto homes = std::to_array<std::pair<std::string_view, Home>>({{"layers", Home::layer},
                                                                             {"visual", Home::tower},
                                                                             {"embed_tokens", Home::embedding},
                                                                             {"norm", Home::final_norm},
                                                                             {"lm_head", Home::head}});
    for (const std::string_view prefix : {"model.", "language_model."}) {
        if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
    }
    std::vector<std::string_view> steps = split(name, '.');
    if (steps.size() < 2) return std::nullopt;
    const auto* home = std::ranges::find(homes, steps.front(), &std::pair<std::string_view, Home>::first);
    if (home == homes.end()) return std::nullopt;
    ParsedName found{.home = home->second};
    if (found.home == Home::layer) {
        if (!parse_digits(steps[1])) return std::nullopt;
        found.layer = *parse_digits(steps[1]);
    }

    // gpt-oss joins the leaf to its module's name.
    if (const std::size_t joint = steps.back().rfind("_proj_"); joint != std::string_view::npos) {
        found.leaf = steps.back().substr(joint + 6);
        steps.back() = steps.back().substr(0, joint + 5);
    } else if (has_word(leaves, steps.back()) || has_word(scales, steps.back())) {
        found.leaf = steps.back();
        steps.pop_back();
    }
    for (const std::string_view step : steps | std::views::drop(1)) {
        if (!parse_digits(step)) found.module.append(found.module.empty() ? "" : ".").append(step);
    }
    return found;
}

// Which kind of matrix a leaf and a type make. Null for one that the quantization does not have.
std::optional<bool> is_quantized(std::string_view leaf, std::string_view type, Storage storage) {
    using enum Storage;
    if (has_word("BF16 F16 F32", type) && (leaf.empty() || has_word("weight bias", leaf))) return false;
    bool is_expected = leaf == "weight" && type == "F8_E4M3" && (storage == fp8_blocks || storage == fp8_rows);
    is_expected = is_expected || (leaf == "weight" && type == "I8" && storage == int8_rows);
    is_expected = is_expected || (leaf == "qweight" && type == "I32" && (storage == awq || storage == gptq));
    is_expected = is_expected || (leaf == "weight_packed" && type == "I32" && storage == packed);
    is_expected = is_expected || (leaf == "blocks" && type == "U8" && storage == mxfp4);
    return is_expected ? std::optional(true) : std::nullopt;
}

void take_shape(Weight& weight, std::span<const std::uint64_t> shape, const Quantization& quantization,
                bool is_stacked) {
    if (is_stacked) {
        weight.copies = shape.front();
        shape = shape.subspan(1);
    }
    weight.rows = shape.empty() ? 1 : shape.front();
    weight.columns = shape.empty() ? 1 : element_count(shape.subspan(1)).value();
    if (!weight.is_quantized) return;
    if (quantization.storage == Storage::mxfp4) weight.columns *= 2;
    if (!quantization.is_in_groups()) return;
    (quantization.storage == Storage::gptq ? weight.rows : weight.columns) *= 32 / quantization.bits;
    if (quantization.storage != Storage::packed) std::swap(weight.rows, weight.columns);
}

// Null for a tensor that takes no memory of its own.
Result<std::optional<Weight>> weight_of(const Tensor& tensor, std::string_view path, const ServedModel& model) {
    if (tensor.name.starts_with("mtp.") || tensor.name.ends_with("rotary_emb.inv_freq")) return std::nullopt;
    const std::optional<ParsedName> name = parsed(tensor.name);
    const bool is_for_drafting = name && name->home == Home::layer && name->layer >= model.geometry.layers.size();
    if (is_for_drafting || (name && name->home == Home::head && model.geometry.is_tied)) return std::nullopt;

    const Module* module = name ? module_named(name->home, name->module) : nullptr;
    if (module == nullptr || tensor.shape.empty() || tensor.bytes == 0_B)
        return refuse(Code::unsupported, path, "vLLM's rules are not proven for the tensor {}", excerpt(tensor.name));
    if (has_word(scales, name->leaf) && model.quantization.storage != Storage::plain) return std::nullopt;
    const auto quantized = is_quantized(name->leaf, tensor.type->name, model.quantization.storage);
    if (!quantized || (*quantized && (name->home != Home::layer || module->part == Part::router))) {
        return refuse(Code::unsupported, path, "vLLM's rules are not proven for {} as {} in a model that is {}",
                      excerpt(tensor.name), tensor.type->name, name_of(model.quantization.storage));
    }
    Weight weight{name->home, name->layer, module, name->leaf == "bias", *quantized};
    const bool is_stacked = module->part == Part::routed_expert &&
                            tensor.name.contains("experts." + std::string(split(module->name, '.').back()));
    take_shape(weight, tensor.shape, model.quantization, is_stacked);
    return weight;
}

}  // namespace

Result<ServedModel> served_model_of(const Checkpoint& checkpoint) {
    const std::string& first = checkpoint.shards.front().path;
    if (checkpoint.format != Format::safetensors || checkpoint.is_pipeline)
        return refuse(Code::unsupported, first, "vLLM's rules are proven only for a language model in safetensors");
    if (checkpoint.has_a_module_list) return unproven(first, "a sentence-transformers model");
    if (checkpoint.depth != Depth::headers) return refuse(Code::unsupported, first, "vLLM's rules need the headers");
    if (!checkpoint.config) return as_the_engines_own(Refused(checkpoint.config.error()));
    const ModelConfig* config = checkpoint.usable_config();
    if (config == nullptr) return refuse(Code::incomplete_metadata, config_name, "vLLM needs it, and it is not there");
    ServedModel model{TRY(geometry_of(*config)), TRY(quantization_of(*config))};

    // Where the config names no type, vLLM takes the tensors' own.
    if (!config->has("dtype") && !config->has("torch_dtype")) {
        const auto is_f16 = [](const Tensor& tensor) { return tensor.type->name == "F16"; };
        model.geometry.is_in_f16 = std::ranges::any_of(checkpoint.shards.front().tensors, is_f16);
    }

    std::map<std::tuple<Home, std::uint64_t, const Module*, bool, bool, std::uint64_t, std::uint64_t>, std::size_t>
        alike;
    for (const Shard& shard : checkpoint.shards) {
        for (const Tensor& tensor : shard.live_tensors()) {
            const std::optional<Weight> it = TRY(weight_of(tensor, shard.path, model));
            if (model.geometry.is_tied && tensor.name.ends_with("lm_head.weight")) model.stored_head = tensor.bytes;
            if (!it) continue;
            const auto [place, is_new] = alike.try_emplace(
                {it->home, it->layer, it->module, it->is_a_bias, it->is_quantized, it->rows, it->columns},
                model.weights.size());
            if (is_new) model.weights.push_back(*it);
            if (!is_new) model.weights[place->second].copies += it->copies;
        }
    }
    TRY(check_against_the_config(model));
    return model;
}

Bytes least_weights_in(const Checkpoint& checkpoint) {
    const ModelConfig* config = checkpoint.usable_config();
    const auto layers = config == nullptr ? std::nullopt : config->count({"num_hidden_layers"}).value_or(std::nullopt);
    Tally least;
    for (const Shard& shard : checkpoint.shards) {
        for (const Tensor& tensor : shard.live_tensors()) {
            const std::optional<ParsedName> name = parsed(tensor.name);
            const bool drafts = contains_any(tensor.name, "mtp nextn") ||
                                (name && name->home == Home::layer && name->layer >= layers.value_or(UINT64_MAX));
            if (drafts || names_an_ngram_table(tensor.name) || contains_any(tensor.name, "visual vision audio lm_head"))
                continue;
            least += tensor.type->name == "F32" ? tensor.bytes.divided_down(2) : tensor.bytes;
        }
    }
    return least.bytes().value();  // A part of the model's files.
}

}  // namespace loadproof::vllm
