#include "stand_in_model.hpp"

#include <gguf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <map>
#include <vector>

// The library exports this, but no header declares it.
const std::vector<std::pair<std::string, ggml_tensor*>>& llama_internal_get_tensor_map(const llama_model*);

namespace {

class Keys {
public:
    explicit Keys(const gguf_context* from) : all_(gguf_init_empty()) {
        gguf_set_kv(all_, from);
        architecture_ = gguf_get_val_str(all_, gguf_find_key(all_, "general.architecture"));
    }

    [[nodiscard]] gguf_context* all() const { return all_; }
    [[nodiscard]] const std::string& architecture() const { return architecture_; }
    [[nodiscard]] std::string own(const std::string& key) const { return architecture_ + '.' + key; }

    [[nodiscard]] std::uint32_t count(const std::string& key) const {
        const std::int64_t found = gguf_find_key(all_, own(key).c_str());
        return found < 0 ? 0 : gguf_get_val_u32(all_, found);
    }

    void set(const std::string& key, std::uint32_t count) const { gguf_set_val_u32(all_, own(key).c_str(), count); }

private:
    gguf_context* all_;
    std::string architecture_;
};

// What one architecture or another insists on, and no cache depends on.
void add_idle_keys(const Keys& keys) {
    for (const char* key : {"attention.layer_norm_epsilon", "attention.layer_norm_rms_epsilon", "attention.clamp_kqv",
                            "logit_scale", "expert_group_scale"}) {
        gguf_set_val_f32(keys.all(), keys.own(key).c_str(), 1);
    }
    for (const char* key : {"xielu.alpha_n", "xielu.alpha_p", "xielu.beta", "xielu.eps"})
        gguf_set_val_f32(keys.all(), key, 1);
    for (const char* key :
         {"expert_feed_forward_length", "expert_shared_feed_forward_length", "expert_chunk_feed_forward_length",
          "embedding_length_per_layer_input", "time_mix_extra_dim", "time_decay_extra_dim", "attention.decay_lora_rank",
          "attention.iclr_lora_rank", "attention.gate_lora_rank", "attention.value_residual_mix_lora_rank",
          "attention.q_lora_rank", "attention.indexer.key_length"}) {
        keys.set(key, 32);
    }
    for (const char* key : {"expert_used_count", "expert_shared_count", "experts_per_group",
                            "interleave_moe_layer_step", "attention.indexer.head_count", "attention.indexer.top_k"}) {
        keys.set(key, 1);
    }
    for (const char* key : {"expert_count", "expert_gating_func"}) keys.set(key, 2);
    for (const char* key : {"leading_dense_block_count", "moe_latent_size"}) keys.set(key, 0);
    keys.set("vocab_size", 10'240);  // Chameleon's image tokens must be in it.

    constexpr std::array<std::int32_t, 4> sections{2, 2, 2, 0};
    gguf_set_arr_data(keys.all(), keys.own("rope.dimension_sections").c_str(), GGUF_TYPE_INT32, sections.data(),
                      sections.size());
    gguf_set_val_bool(keys.all(), keys.own("use_parallel_residual").c_str(), false);
    gguf_set_val_str(keys.all(), "tokenizer.ggml.model", "none");
}

llama_model* from_keys_alone(const Keys& keys) {
    return llama_model_init_from_user(keys.all(), [](ggml_tensor*, void*) {}, nullptr, simulated());
}

std::map<std::string, const ggml_tensor*> mtp_tensors(const Keys& keys, std::uint32_t mtp_blocks) {
    const std::int64_t embedding = keys.count("embedding_length");
    ggml_context* shapes = ggml_init({.mem_size = 2 * ggml_tensor_overhead(), .mem_buffer = nullptr, .no_alloc = true});
    const ggml_tensor* norm = ggml_new_tensor_1d(shapes, GGML_TYPE_F32, embedding);
    const ggml_tensor* projection = ggml_new_tensor_2d(shapes, GGML_TYPE_F32, 2 * embedding, embedding);

    std::map<std::string, const ggml_tensor*> tensors;
    for (std::uint32_t from_end = 1; from_end <= mtp_blocks; ++from_end) {
        const std::string block = "blk." + std::to_string(keys.count("block_count") - from_end);
        tensors[block + ".nextn.eh_proj.weight"] = projection;
        tensors[block + ".nextn.enorm.weight"] = tensors[block + ".nextn.hnorm.weight"] = norm;
        if (keys.architecture() == "bailingmoe2" || keys.architecture() == "mimo2")
            tensors[block + ".layer_output_norm.weight"] = norm;
    }
    return tensors;
}

// llama.cpp cannot make up a tensor that it means to skip. So it makes up a model with no MTP blocks, and then loads a
// sparse file that has those tensors and the MTP ones.
llama_model* with_skipped_blocks(const Keys& keys, std::uint32_t mtp_blocks) {
    keys.set("leading_dense_block_count", keys.count("block_count"));  // As EXAONE's MTP blocks are.
    const Keys without_mtp(keys.all());
    without_mtp.set("nextn_predict_layers", 0);
    const llama_model* plain = from_keys_alone(without_mtp);
    if (plain == nullptr) return nullptr;

    auto tensors = mtp_tensors(keys, mtp_blocks);
    for (const auto& [name, tensor] : llama_internal_get_tensor_map(plain)) {
        // These are optional, and llama.cpp miscounts them in a block that it skips.
        if (!name.ends_with("scale") && !name.starts_with("rope_")) tensors[name] = tensor;
    }
    std::size_t bytes = 0;
    for (const auto& [name, like] : tensors) {
        ggml_tensor tensor = *like;
        gguf_add_tensor(keys.all(), ggml_set_name(&tensor, name.c_str()));
        bytes += ggml_nbytes(&tensor) + gguf_get_alignment(keys.all());
    }
    const int file = ::memfd_create("model", 0);
    const std::string path = "/proc/self/fd/" + std::to_string(file);
    if (!gguf_write_to_file(keys.all(), path.c_str(), true) ||
        ::ftruncate(file, static_cast<off_t>(gguf_get_meta_size(keys.all()) + bytes)) != 0) {
        return nullptr;
    }
    return llama_model_load_from_file(path.c_str(), simulated());
}

}  // namespace

llama_model_params simulated() {
    llama_model_params parameters = llama_model_default_params();
    parameters.no_alloc = true;
    parameters.use_mmap = false;
    parameters.use_extra_bufts = false;
    return parameters;
}

llama_model* stand_in_for(const std::string& path) {
    const gguf_context* file = gguf_init_from_file(path.c_str(), {.no_alloc = true, .ctx = nullptr});
    if (file == nullptr) return nullptr;
    const Keys keys(file);
    for (const char* key : {"general.alignment", "split.no", "split.count", "split.tensors.count"})
        gguf_remove_key(keys.all(), key);
    add_idle_keys(keys);

    const std::uint32_t mtp_blocks = keys.count("nextn_predict_layers");
    const std::string skippers = " bailingmoe2 exaone-moe glm-dsa glm4 glm4moe mimo2 ";
    const bool skips = mtp_blocks > 0 && skippers.contains(' ' + keys.architecture() + ' ');
    return skips ? with_skipped_blocks(keys, mtp_blocks) : from_keys_alone(keys);
}
