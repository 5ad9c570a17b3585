// Restates _get_and_verify_max_len and get_head_size in vllm/config/model.py.
#include "engines/vllm/geometry.hpp"

#include <cmath>

#include "core/text.hpp"
#include "engines/vllm/model_classes.hpp"

namespace loadproof::vllm {
namespace {

// With these, a product of two sizes cannot overflow.
constexpr std::uint64_t largest_size = std::uint64_t{1} << 30U;
constexpr std::uint64_t most_layers = 4096;

class Reader {
public:
    Reader(const ModelConfig& config, const ModelClass& model_class) : config_(&config), class_(&model_class) {}

    Result<Geometry> read() {
        it_ = {.model_class = class_, .path = config_->path()};
        it_.hidden = TRY(size("hidden_size"));
        it_.vocabulary = TRY(size("vocab_size"));
        it_.experts = TRY(config_->count({"num_experts", "num_local_experts", "n_routed_experts"})).value_or(0);
        if (it_.experts > 0) {
            it_.experts_used = TRY(size("num_experts_per_tok", it_.experts));
            it_.expert_width =
                TRY(size(config_->has("moe_intermediate_size") ? "moe_intermediate_size" : "intermediate_size"));
        }
        if (config_->flag("is_causal") == false) return unproven(it_.path, "a model that is not causal");
        it_.is_tied = config_->flag("tie_word_embeddings").value_or(class_->has(is_a_gemma));
        if (it_.is_tied && class_->has(never_ties)) return unproven(it_.path, "a tied head in this architecture");
        // Gemma2ForCausalLM has no head of its own.
        if (!it_.is_tied && class_->model_type == "gemma2")
            return unproven(it_.path, "an untied head in this architecture");
        it_.is_in_f16 = config_->text(config_->has("dtype") ? "dtype" : "torch_dtype") == "float16";
        TRY(read_heads());
        TRY(read_layers());
        TRY(read_positions());
        if (class_->has(has_delta_nets)) TRY(read_state());
        if (config_->has("vision_config")) TRY(read_tower());
        return it_;
    }

private:
    [[nodiscard]] Result<std::uint64_t> size(std::string_view key, std::optional<std::uint64_t> otherwise = {}) const {
        const auto stated = TRY(config_->count({key}));
        if (!stated && !otherwise) return refuse(Code::incomplete_metadata, config_->path(), "{} is missing", key);
        const std::uint64_t value = stated ? *stated : *otherwise;
        if (value > 0 && value <= largest_size) return value;
        return refuse(Code::incomplete_metadata, config_->path(), "{} cannot be {}", key, value);
    }

    [[nodiscard]] Result<double> ratio(std::string_view key, double otherwise) const {
        const double value = config_->has(key) ? config_->number(key).value_or(0) : otherwise;
        if (value > 0 && value <= largest_size) return value;
        return refuse(Code::incomplete_metadata, config_->path(), "{} must be a number above zero", key);
    }

    Result<void> read_heads() {
        it_.heads = TRY(size("num_attention_heads"));
        it_.is_latent = class_->model_type.starts_with("deepseek");
        if (config_->has("index_topk")) return unproven(it_.path, "sparse attention (index_topk)");
        if (config_->has("dual_chunk_attention_config")) return unproven(it_.path, "dual_chunk_attention_config");
        if (it_.is_latent) {
            it_.kv_heads = 1;
            it_.head_size = TRY(size("kv_lora_rank")) + TRY(size("qk_rope_head_dim"));
            it_.expanded_head_size = TRY(size("qk_nope_head_dim", 128)) + TRY(size("v_head_dim", 128));
            // get_mla_prefill_backend has kernels for few sizes but DeepSeek's.
            if (it_.expanded_head_size != 256)
                return unproven(it_.path, "latent attention with heads of another size than 128");
            return {};
        }
        it_.kv_heads = TRY(size("num_key_value_heads", it_.heads));
        it_.head_size = TRY(size("head_dim", it_.hidden / it_.heads));
        return {};
    }

    Result<void> read_window() {
        const bool is_a_qwen = class_->model_type.starts_with("qwen");
        if (is_a_qwen && config_->flag("use_sliding_window") == true) return unproven(it_.path, "use_sliding_window");
        const bool has_default = class_->has(slides_by_default) && !config_->says("sliding_window", "null");
        if (is_a_qwen || TRY(config_->count({"sliding_window"})).value_or(has_default ? 1 : 0) == 0) return {};
        it_.window = TRY(size("sliding_window", 4096));
        return it_.is_latent ? Result<void>(unproven(it_.path, "a sliding latent cache")) : Result<void>();
    }

    // For a config that does not list its layers.
    [[nodiscard]] Result<Mixer> usual_mixer(std::uint64_t layer) const {
        if (class_->has(has_delta_nets))
            return (layer + 1) % TRY(size("full_attention_interval", 4)) == 0 ? Mixer::full : Mixer::recurrent;
        if (it_.window == 0) return Mixer::full;
        if (class_->has(slides_on_even_layers)) return layer % 2 == 0 ? Mixer::sliding : Mixer::full;
        if (!class_->has(is_a_gemma)) return Mixer::sliding;
        return (layer + 1) % TRY(size("sliding_window_pattern", 6)) == 0 ? Mixer::full : Mixer::sliding;
    }

    [[nodiscard]] Result<Mixer> listed_mixer(std::string_view name, Mixer usual) const {
        if (name == "linear_attention" && class_->has(has_delta_nets)) return Mixer::recurrent;
        const bool slides = name == "sliding_attention" && it_.window > 0;
        const Mixer mixer = slides ? Mixer::sliding : Mixer::full;
        const bool follows_the_list = class_->has(is_a_gemma) || class_->has(has_delta_nets);
        if ((slides || name == "full_attention") && (follows_the_list || mixer == usual)) return mixer;
        return unproven(it_.path, fmt::format("the layer type {} in this architecture", excerpt(name)));
    }

    Result<void> read_layers() {
        const std::uint64_t count = TRY(size("num_hidden_layers"));
        if (count > most_layers) return unproven(it_.path, counted(count, "layer"));
        TRY(read_window());
        const std::vector<std::string> names = config_->texts("layer_types");
        if (config_->has("layer_types") && names.size() != count)
            return refuse(Code::incomplete_metadata, config_->path(), "layer_types must list {}",
                          counted(count, "layer"));
        for (std::uint64_t layer = 0; layer < count; ++layer) {
            const Mixer usual = TRY(usual_mixer(layer));
            it_.layers.push_back(names.empty() ? usual : TRY(listed_mixer(names[layer], usual)));
        }
        const bool attends = std::ranges::any_of(it_.layers, [](Mixer mixer) { return mixer != Mixer::recurrent; });
        return attends ? Result<void>() : Result<void>(unproven(it_.path, "a model with no attention"));
    }

    // The section is the object that holds the scaling, with its slash.
    Result<Rotary> read_rotary(const std::string& section, std::uint64_t trained, double usual_base) {
        std::string type = config_->text(section + (config_->has(section + "rope_type") ? "rope_type" : "type"));
        if (type.empty()) type = "default";
        if (config_->has(section + "type") && config_->text(section + "type") != type)
            return unproven(it_.path, "a rope_type and a type that differ");
        const bool is_multimodal = config_->has(section + "mrope_section");
        if (is_multimodal) it_.position_axes = 3;
        if (!has_word(is_multimodal ? "default" : "default llama3 linear dynamic yarn", type))
            return unproven(it_.path, fmt::format("the rope type {} in this architecture", excerpt(type)));

        if (it_.is_latent && !has_word("default yarn", type))
            return unproven(it_.path, "a latent cache with that rope type");

        const double factor = TRY(ratio(section + "factor", 1));
        const auto scaled = [factor](std::uint64_t length) {
            return static_cast<std::uint64_t>(std::ceil(static_cast<double>(length) * factor));
        };
        std::uint64_t positions = type == "linear" ? scaled(trained) : trained;
        if (type == "yarn") positions = scaled(TRY(size(section + "original_max_position_embeddings", trained)));
        if (has_word("default linear dynamic", type) && class_->model_type != "gemma3_text") {
            const auto stretched = static_cast<std::uint64_t>(static_cast<double>(it_.longest) * factor);
            it_.longest = std::clamp<std::uint64_t>(stretched, 1, largest_size);
        }

        const bool is_a_glm = class_->model_type.starts_with("glm4");
        const double usual_share = class_->has(has_delta_nets) ? 0.25 : (is_a_glm ? 0.5 : 1);
        const double share =
            TRY(ratio(section + "partial_rotary_factor", TRY(ratio("partial_rotary_factor", usual_share))));
        const std::uint64_t width = it_.is_latent
                                        ? TRY(size("qk_rope_head_dim"))
                                        : static_cast<std::uint64_t>(static_cast<double>(it_.head_size) * share);
        const Tally bytes = Tally(positions) * width * (class_->has(has_sinks) ? 4 : 2);
        return Rotary{.type = type,
                      .base = config_->number(section + "rope_theta").value_or(usual_base),
                      .bytes = TRY(exact(bytes, config_->path(), "the rotary table"))};
    }

    // ModelArchConfigConvertorBase.derive_max_model_len_and_key
    [[nodiscard]] Result<std::uint64_t> longest_before_scaling(std::uint64_t trained) const {
        std::uint64_t least = trained;
        for (const char* key : {"n_positions", "max_seq_len", "seq_length", "max_target_positions",
                                "max_sequence_length", "max_seq_length", "seq_len"})
            least = std::min(least, TRY(size(key, least)));
        const std::uint64_t longest = TRY(size("model_max_length", least));
        if (longest > trained) return unproven(it_.path, "a model_max_length past max_position_embeddings");
        return longest;
    }

    Result<void> read_positions() {
        const std::uint64_t trained = TRY(size("max_position_embeddings"));
        it_.longest = TRY(longest_before_scaling(trained));
        std::string section = config_->has("rope_scaling") ? "rope_scaling/" : "rope_parameters/";
        if (config_->has("rope_parameters/full_attention")) section = "rope_parameters/full_attention/";
        it_.full_rotary = TRY(read_rotary(section, trained, config_->number("rope_theta").value_or(1e6)));
        it_.sliding_rotary = it_.full_rotary;
        if (class_->model_type != "gemma3_text") return {};
        const double base = config_->number("rope_local_base_freq").value_or(1e4);
        it_.sliding_rotary = TRY(read_rotary("rope_parameters/sliding_attention/", trained, base));
        return {};
    }

    Result<void> read_state() {
        it_.state_key_heads = TRY(size("linear_num_key_heads"));
        it_.state_value_heads = TRY(size("linear_num_value_heads"));
        it_.state_key_size = TRY(size("linear_key_head_dim"));
        const Tally values = Tally(it_.state_value_heads) * TRY(size("linear_value_head_dim"));
        const Tally channels = (Tally(it_.state_key_heads) * it_.state_key_size * 2) + values;
        const bool is_wide = class_->has(reads_state_type) && config_->text("mamba_ssm_dtype") == "float32";
        const Tally convolution = channels * (TRY(size("linear_conv_kernel_dim")) - 1) * 2;
        it_.state = TRY(exact(convolution + (values * it_.state_key_size * (is_wide ? 4 : 2)), it_.path, "a state"));
        return {};
    }

    Result<void> read_tower() {
        constexpr std::uint64_t positions = 8192;
        it_.tower_heads = TRY(size("vision_config/num_heads"));
        const std::uint64_t width = TRY(size("vision_config/hidden_size")) / it_.tower_heads / 2;
        it_.tower_rotary = TRY(exact(Tally(positions) * width * 2, it_.path, "the tower's rotary table"));
        return {};
    }

    const ModelConfig* config_;
    const ModelClass* class_;
    Geometry it_;
};

}  // namespace

Result<Geometry> geometry_of(const ModelConfig& config) { return Reader(config, *TRY(model_class_of(config))).read(); }

}  // namespace loadproof::vllm
