// Each entry of the lists of names that the estimator knows, and a near miss or two.
#include <algorithm>

#include <gtest/gtest.h>

#include "checkpoint/file_names.hpp"
#include "checkpoint/numbered_names.hpp"
#include "core/text.hpp"
#include "engines/llama_cpp/architectures.hpp"
#include "estimate/estimate.hpp"
#include "snapshot.hpp"
#include "subjects/image_source.hpp"

namespace loadproof {
namespace {

using cases::ListedFile;

ListedFile shard_with(std::vector<cases::ListedTensor> tensors = {}, std::string path = "m.safetensors") {
    return {.path = std::move(path), .kind = ListedFile::Kind::safetensors, .tensors = std::move(tensors)};
}

// Each count is written as "key 8".
ListedFile gguf_of(std::string_view architecture, std::string_view counts,
                   std::vector<cases::ListedTensor> tensors = {}) {
    ListedFile file{.path = "m.gguf", .kind = ListedFile::Kind::gguf, .tensors = std::move(tensors)};
    file.keys.push_back(
        {.name = "general.architecture", .type = cases::KeyType::string, .text = std::string(architecture)});
    for (const std::string_view count : split(counts, ',')) {
        const auto words = split(count, ' ');
        file.keys.push_back(
            {.name = fmt::format("{}.{}", architecture, words[0]), .value = parse_digits(words[1]).value()});
    }
    return file;
}

Result<Estimate> estimate_of(std::vector<ListedFile> files, std::optional<CacheSettings> cache = {}) {
    const cases::Image image = cases::render(cases::Manifest{.files = std::move(files)});
    subjects::ImageSource source(image);
    return subjects::reference_estimate(source, {.cache = std::move(cache)});
}

void expect_only(bool (*holds)(std::string_view), std::string_view these, std::string_view not_these) {
    for (const std::string_view name : split(these, ' ')) EXPECT_TRUE(holds(name)) << name;
    for (const std::string_view name : split(not_these, ' ')) EXPECT_FALSE(holds(name)) << name;
}

TEST(FileNames, TellWeightsFromWhatLiesBeside) {
    expect_only(is_safetensors_name, "a.safetensors .safetensors", "._a.safetensors a.safetensors.tmp");
    expect_only(is_gguf_name, "a.gguf a.GGUF .gguf", "._a.gguf gguf a.gguf.tmp agguf");
    expect_only(is_index_name, "a.safetensors.index.json a.safetensors.index.fp16.json",
                "._a.safetensors.index.json a.bin.index.json a.safetensors.json a.safetensors.index.txt");
    expect_only([](std::string_view name) { return is_of_variant(name, "v"); },
                "a.v.safetensors a.v-1-of-2.safetensors a-v.gguf a-v-00001-of-00002.gguf",
                "a-v.safetensors av.gguf a.vv.gguf");
    expect_only([](std::string_view name) { return numbered_name(name).has_value(); },
                "0-of-0 a-2-of-2.b a-of-b-1-of-2", "a-3-of-2 a-of-2 a-1-of- 12 a-1-of-99999999999999999999");
}

TEST(FileNames, RivalVariantsDifferOnlyAfterTheFirstDot) {
    using Names = std::vector<std::string>;
    EXPECT_EQ(rival_variants(Names{"a.safetensors", "a.x-1-of-1.safetensors", "a.y.z.safetensors"}),
              (Names{"", "x", "y.z"}));
    EXPECT_EQ(rival_variants(Names{"a.safetensors", "b.safetensors", "b.x.safetensors"}), (Names{"", "x"}));
    EXPECT_EQ(rival_variants(Names{"a.x.safetensors", "b.y.safetensors", ".c.safetensors", ".d.safetensors"}), Names{});
}

TEST(TensorNames, TellTheirRoles) {
    const auto expect_role = [](Role role, std::string_view names) {
        for (const std::string_view name : split(names, ' ')) EXPECT_EQ(role_of(name), role) << name;
    };
    expect_role(
        Role::experts,
        "experts.0 a.experts.norm a.switch_mlp.b a.block_sparse_moe.input_linear.b a.moe.up_proj a.moe.gate_proj "
        "a.block_sparse_moe.output_linear.b a.moe.down_proj blk.0.ffn_up_exps.weight");
    expect_role(Role::embeddings, "output.weight embed_tokens token_embd lm_head wte.weight wpe.weight attn.embed");
    expect_role(Role::attention, "attn_output.weight self_attention SelfAttention");
    expect_role(Role::other, "a z attn_norm ffn_norm_exps.weight shared_experts.0 xperts.0 Experts.0 a.output.weight");
}

TEST(TensorTypes, HideTheirParametersOnlyIfTheyMayBePacked) {
    const auto parameters_of = [](std::string_view name, std::string_view type) {
        return estimate_of({shard_with({{std::string(name), std::string(type), {8}}})})->breakdown->all.parameters;
    };
    for (const std::string_view type : split("U8 I8 I16 I32 U32", ' '))
        EXPECT_EQ(parameters_of("a", type), std::nullopt) << type;
    for (const std::string_view type : split("BOOL F16 F4 I64 U16 U64", ' '))
        EXPECT_EQ(parameters_of("a", type), 8) << type;
    for (const std::string_view name : split("a.scale_inv a.weight_scale a.input_scale", ' '))
        EXPECT_EQ(parameters_of(name, "U8"), 0) << name;
}

TEST(ExpertNames, HaveSeveralSpellings) {
    // Two layers of one expert, with 32 x 32 in each projection.
    const auto format_of = [](std::string_view parts, std::string_view more = "") -> std::string {
        const std::string config =
            fmt::format(R"({{"hidden_size": 32, "intermediate_size": 32, "num_experts": 1{}}})", more);
        std::vector<cases::ListedTensor> tensors;
        for (const std::string_view projection : {"up_proj", "down_proj"}) {
            for (const std::string_view part : split(parts, ',')) {
                const auto words = split(part, ' ');
                tensors.push_back(
                    {fmt::format("layers.0.experts.0.{}.{}", projection, words[0]), std::string(words[1])});
                for (const std::string_view dimension : std::span(words).subspan(2))
                    tensors.back().shape.push_back(parse_digits(dimension).value());
            }
        }
        const Result<Estimate> estimate = estimate_of({shard_with(tensors), {.path = "config.json", .text = config}});
        if (!estimate) return std::string(name_of(estimate.error().code));
        return estimate->banks ? fmt::format("{} {}", estimate->banks->format, estimate->banks->stored_bytes.count())
                               : "unsized";
    };
    const std::string nvfp4 = "weight_packed U8 32 16,weight_scale F8_E4M3 32 2,weight_global_scale F32 1";
    const std::string ds_fp4 = "weight F4 32 32,scale F8_E8M0 32 1";
    const std::string fp8 = "weight F8_E5M2 32 32,scale_inv F32 1 1";
    const auto quantised = [](std::string_view fields) {
        return fmt::format(R"(, "quantization_config": {{{}}})", fields);
    };

    EXPECT_EQ(format_of(nvfp4 + ",input_global_scale F32 1"), "nvfp4 1160");
    EXPECT_EQ(format_of(nvfp4, quantised(R"("quant_method": "x", "format": "nvfp4-pack-quantized")")), "nvfp4 1160");
    for (
        const std::string_view fields :
        {R"("quant_method": "x")", R"("quant_method": "x", "format": "a")", R"("quant_method": "x", "format": "z")",
         R"("quant_method": "x", "quantized_layers": {"a.experts": {"quant_algo": "NVFP4"}, "b.experts": {"quant_algo": "FP8"}})",
         R"("quant_method": "mxfp4")"})
        EXPECT_EQ(format_of(nvfp4, quantised(fields)), "unsized") << fields;
    EXPECT_EQ(format_of(ds_fp4, R"(, "expert_dtype": "fp4")"), "ds_fp4 1088");
    EXPECT_EQ(format_of(ds_fp4, R"(, "expert_dtype": "fp8")"), "unsized");
    EXPECT_EQ(format_of(ds_fp4, quantised(R"("expert_dtype": "fp8")")), "unsized");
    EXPECT_EQ(format_of(ds_fp4), "unsized");
    EXPECT_EQ(format_of(fp8), "fp8_block 2056");
    EXPECT_EQ(format_of(fp8, R"(, "expert_dtype": "fp4")"), "unsized");
    for (const std::string_view fields :
         {R"("quant_method": "fp8", "weight_block_size": [128, 129])",
          R"("quant_method": "a", "weight_block_size": [128, 128])",
          R"("quant_method": "x", "weight_block_size": [128, 128])", R"("format": "nvfp4-pack-quantized")"})
        EXPECT_EQ(format_of(fp8, quantised(fields)), "unsized") << fields;
    EXPECT_EQ(format_of("blocks U8 32 16,scales U8 32 1"), "mxfp4 1088");
    EXPECT_EQ(format_of("weight F16 32 32,bias F16 32"), "bf16 4096");
    for (const std::string_view parts :
         {"weight BOOL 32 32", "weight F32 32 32", "weight C64 32 32", "blocks I16 32 8,scales U8 32 1",
          "blocks BOOL 32 16,scales U8 32 1", "weight U8 32 32,scale_inv F32 1 1", "weight F16 32 32,other F16 1",
          "bias F16 32"})
        EXPECT_EQ(format_of(parts), "unsized") << parts;
    for (const std::string_view parts : {"weight F16 32 33", "weight F16 32 31", "weight F16 33 32", "weight F16 31 32",
                                         "blocks U8 32 16", "blocks U8 32 16,scales U8 32 1,bias F16 31"})
        EXPECT_EQ(format_of(parts), "mismatch") << parts;
}

TEST(ConfigKeys, HaveSeveralSpellings) {
    const auto bank_bytes = [](std::string_view config) {
        const Result<Estimate> estimate = estimate_of(
            {shard_with({{"layers.0.experts.w13", "F16", {3, 4, 5}}, {"layers.0.experts.w2", "F16", {3, 5, 2}}}),
             {.path = "config.json", .text = std::string(config)}});
        return estimate && estimate->banks ? estimate->banks->total_bytes : 0_B;
    };
    for (
        const std::string_view config :
        {R"({"hidden_size": 5, "moe_intermediate_size": 2, "expert_intermediate_size": 9, "n_routed_experts": 3, "num_local_experts": 9})",
         R"({"hidden_size": 5, "expert_intermediate_size": 2, "intermediate_size": 9, "num_local_experts": 3, "num_experts": 9})",
         R"({"hidden_size": 5, "intermediate_size": 2, "num_experts": 3, "moe_num_experts": 9})",
         R"({"hidden_size": 9, "llm_config": {"hidden_size": 5, "intermediate_size": 2, "moe_num_experts": 3}})",
         R"({"text_config": {"hidden_size": 5}, "language_config": {"hidden_size": 9, "intermediate_size": 2}, "llm_config": {"intermediate_size": 9, "num_experts": 3}})"})
        EXPECT_EQ(bank_bytes(config), 180_B) << config;
}

TEST(Architectures, ThatAreGatedMustHaveTheirGates) {
    expect_only(
        [](std::string_view name) {
            return !estimate_of({gguf_of(
                name, "expert_count 2,block_count 1",
                {{"blk.0.ffn_down_exps.weight", "I8", {3, 5, 2}}, {"blk.0.ffn_up_exps.weight", "I8", {5, 3, 2}}})});
        },
        "afmoe arctic bailingmoe bailingmoe2 dbrx deepseek deepseek2 deepseek2-ocr dots1 ernie4_5-moe exaone-moe "
        "gemma4 glm-dsa "
        "glm4moe "
        "gpt-oss granitehybrid granitemoe grok grovemoe hunyuan-moe jamba kimi-linear lfm2moe llada-moe llama llama4 "
        "mimo2 "
        "minimax-m2 mistral3 mistral4 olmoe phimoe qwen2moe qwen35moe qwen3moe qwen3next qwen3vlmoe rnd1 smallthinker "
        "step35",
        "nemotron_h_moe novel");
}

TEST(Components, OfSomeClassesNeedNoWeights) {
    expect_only(
        [](std::string_view name) {
            const std::string index = fmt::format(R"({{"a": ["x", "Model"], "b": ["x", "{}"]}})", name);
            return estimate_of({shard_with({}, "a/m.safetensors"), {.path = "model_index.json", .text = index}})
                .has_value();
        },
        "T5TokenizerFast DDIMScheduler ImageProcessor FeatureExtractor Guidance", "Model");
}

// The judge's kept answers prove the rules. This shows each default, which few of its cases happen to leave out.
TEST(Wording, OfTheArchitectures) {
    constexpr std::string_view keys =
        "embedding_length 8,attention.head_count 2,ssm.conv_kernel 4,ssm.inner_size 24,ssm.state_size 8,"
        "ssm.group_count 3,wkv.head_size 8,shortconv.l_cache 9,kda.head_dim 8,nextn_predict_layers "
        "1,attention.shared_kv_layers 2,"
        "attention.key_length_mla 1,attention.value_length_mla 1";
    std::string said =
        "== bytes of cache in 64 layers: as it is; with a window; with a window of 0; with a window in 65 layers; with "
        "no KV heads\n";
    for (const llama_cpp::Architecture& architecture : llama_cpp::all_architectures()) {
        const std::string_view name = architecture.name;
        said += fmt::format("{}:", name);
        for (const std::string_view more :
             {"block_count 64", "block_count 64,attention.sliding_window 1",
              "block_count 64,attention.sliding_window 0", "block_count 65,attention.sliding_window 1",
              "block_count 64,attention.head_count_kv 0"}) {
            // A window that is one cell off would otherwise be lost in the rounding.
            for (const std::uint64_t ubatch : {256U, 257U}) {
                const auto estimate = estimate_of({gguf_of(name, fmt::format("{},{}", keys, more))},
                                                  CacheSettings{.context = 16'384, .ubatch_size = ubatch});
                said += estimate ? fmt::format(" {}", estimate->cache->total_bytes.count()) : " refused";
            }
        }
        said += '\n';
    }
    expect_as_kept("architectures", said);
}

// One config has every key that any type reads, apart from those that are tried with and without.
TEST(Wording, OfTheModelTypes) {
    constexpr std::string_view fields =
        R"("num_hidden_layers": 4, "hidden_size": 96, "num_attention_heads": 4, "sliding_window": 9,
        "layer_types": ["mamba", "mamba", "mamba", "full_attention"], "global_head_dim": 5, "kv_lora_rank": 7, "qk_rope_head_dim": 3,
        "qk_nope_head_dim": 1, "v_head_dim": 1, "linear_value_head_dim": 3, "linear_num_value_heads": 5, "linear_conv_kernel_dim": 4,
        "linear_key_head_dim": 7, "linear_num_key_heads": 2, "mamba_num_heads": 3, "mamba_head_dim": 5, "mamba_expand": 3, "conv_kernel": 4,
        "state_size": 8, "n_groups": 2, "conv_L_cache": 3)";
    std::string said =
        "== bytes of cache: as it is; with KV heads; with a null head_dim too; for the trained context\n";
    for (const llama_cpp::ModelType& type : llama_cpp::all_model_types()) {
        for (const std::string_view name : split(type.names, ' ')) {
            said += fmt::format("{} ({}):", name, type.architecture);
            constexpr std::string_view kv_heads = R"(, "num_key_value_heads": 2)";
            for (const auto& [context, more, still_more] :
                 std::initializer_list<std::tuple<std::uint64_t, std::string_view, std::string_view>>{
                     {16'384, "", ""},
                     {16'384, kv_heads, ""},
                     {16'384, kv_heads, R"(, "head_dim": null)"},
                     {0, kv_heads, ""}}) {
                const std::string config =
                    fmt::format(R"({{"model_type": "{}", {}{}{}}})", name, fields, more, still_more);
                const auto estimate = estimate_of({shard_with(), {.path = "config.json", .text = config}},
                                                  CacheSettings{.context = context});
                said += estimate ? fmt::format(" {}", estimate->cache->total_bytes.count()) : " refused";
            }
            said += '\n';
        }
    }
    expect_as_kept("model_types", said);
}

}  // namespace
}  // namespace loadproof
