#include "engines/llama_server/loaded_model.hpp"

#include "core/text.hpp"
#include "engines/llama_cpp/architectures.hpp"
#include "engines/llama_cpp/model_keys.hpp"

namespace loadproof::llama_server {
namespace {

std::string_view stem_of(std::string_view name) { return name.substr(0, name.find('.')); }

void place_outside_the_blocks(LoadedModel& loaded, const Tensor& tensor) {
    const std::string_view stem = stem_of(tensor.name);
    if (has_word("token_embd position_embd per_layer_token_embd", stem)) {
        loaded.input.push_back(&tensor);
    } else if (has_word("rope_freqs rope_factors_long rope_factors_short", stem)) {
        loaded.rope.push_back(&tensor);
    } else if (has_word("output output_norm", stem) ||
               (stem == "token_embd_norm" && loaded.architecture.starts_with("lfm2"))) {
        loaded.layers.back().tensors.push_back({.tensor = &tensor, .name = tensor.name});
    } else if (stem == "token_embd_norm") {
        loaded.layers.front().tensors.push_back({.tensor = &tensor, .name = tensor.name});
    } else {
        loaded.not_placed.emplace_back(tensor.name);
    }
}

Result<void> find_the_vocabulary(LoadedModel& loaded) {
    const auto embeddings = std::ranges::find(loaded.input, "token_embd.weight", &Tensor::name);
    if (embeddings == loaded.input.end() || (*embeddings)->shape.size() < 2)
        return refuse(Code::incomplete_metadata, loaded.cache_shape.path, "it has no matrix token_embd.weight");
    loaded.vocabulary = (*embeddings)->shape[1];
    if (std::ranges::count(loaded.layers.back().tensors, "output.weight", &StoredTensor::name) == 0)
        loaded.tied_output = *embeddings;
    return {};
}

}  // namespace

Result<LoadedModel> load(const Model& model) {
    const Checkpoint& checkpoint = model.checkpoint();
    if (family_of(checkpoint.architecture.value_or("")) == nullptr) {
        return refuse_and_advise(
            Code::unsupported, checkpoint.metadata.path(),
            "no rule is proven for the architecture " + excerpt(checkpoint.architecture.value_or("")),
            "`loadproof rehearse` runs llama.cpp itself on it.");
    }
    LoadedModel loaded{.architecture = checkpoint.architecture.value_or(""),
                       .cache_shape = TRY(cache_shape_of(checkpoint.metadata))};
    const ModelKeys keys = TRY(ModelKeys::of(checkpoint.metadata, loaded.architecture));
    constexpr std::uint64_t most_layers = 512;
    if (keys.layers() > most_layers)
        return refuse(Code::over_limit, keys.path(), "it has {} layers, and llama.cpp takes {}", keys.layers(),
                      most_layers);
    loaded.embedding = TRY(keys.required("embedding_length"));
    loaded.experts_used = std::ranges::max(TRY(keys.per_layer("expert_used_count", 0)));
    loaded.state_size = TRY(keys.count("ssm.state_size", 0));
    loaded.state_heads = TRY(keys.count("ssm.time_step_rank", 0));

    const GgufMetadata::Counts heads = TRY(keys.per_layer("attention.head_count", 0));
    const std::uint64_t mtp_blocks = TRY(keys.count("nextn_predict_layers", 0));
    loaded.layers.resize(keys.layers() + 1);
    for (std::size_t number = 0; number + mtp_blocks < keys.layers(); ++number) {
        const auto block = model.blocks().find(number);
        if (block == model.blocks().end())
            return refuse(Code::incomplete_metadata, keys.path(), "its block {} has no tensors", number);
        if (loaded.experts_used == 0 && std::ranges::any_of(block->second.all, is_of_routed_experts))
            return refuse(Code::incomplete_metadata, keys.path(), "it has experts, but no expert_used_count");
        loaded.layers[number] = {block->second.all, loaded.cache_shape.layers.at(Build::newer)[number], heads[number]};
    }
    for (const Shard& shard : checkpoint.shards) {
        for (const Tensor& tensor : shard.tensors) {
            if (!tensor.name.starts_with("blk.")) place_outside_the_blocks(loaded, tensor);
        }
    }
    TRY(find_the_vocabulary(loaded));
    return loaded;
}

bool is_of_routed_experts(const StoredTensor& tensor) {
    const std::string_view stem = stem_of(tensor.name);
    return stem.starts_with("ffn_") && stem.ends_with("exps") && stem != "ffn_norm_exps";
}

Tally bytes_on_a_gpu(const ElementType& type, std::uint64_t row_length, Tally bytes) {
    constexpr std::uint64_t kernel_row = 512;
    const std::uint64_t over = row_length % kernel_row;
    if (type.block_elements > 1 && over > 0) bytes += type.bytes_of(kernel_row - over);
    return round_up(bytes, 128_B);
}

}  // namespace loadproof::llama_server
