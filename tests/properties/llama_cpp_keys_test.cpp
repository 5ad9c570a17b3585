// How llama.cpp's rules take a GGUF's keys, where no converter would have written them so.
#include "core/text.hpp"
#include "launches.hpp"

namespace loadproof::properties {
namespace {

using Numbers = std::vector<std::uint64_t>;

std::uint64_t count_in(const Launch& launch, std::string_view key) {
    const Estimate& estimate = *launch.plain().estimate;
    return estimate.model->checkpoint()
        .metadata.count(fmt::format("{}.{}", estimate.architecture, key))
        .value()
        .value();
}

bool allocate_alike(const Result<Deployed>& left, const Result<Deployed>& right) {
    return left.value().json().at("allocations") == right.value().json().at("allocations");
}

RC_GTEST_PROP(LlamaCpp, ReadsAKeyIn32BitsOrNotAtAll, ()) {
    const Launch launch("llama.cpp", "h100");
    const std::string key =
        any_text({"block_count", "embedding_length", "attention.head_count", "attention.head_count_kv",
                  "attention.key_length", "attention.sliding_window", "ssm.inner_size", "context_length"});
    Numbers values(key.contains("head_count") && one_in(2) ? count_in(launch, "block_count") : 1, 8);
    values.back() = std::uint64_t{1} << 32U;
    const Result<Deployed> changed = launch.with_keys({{key, values}});
    HOLDS(changed ? allocate_alike(changed, launch.plain()) : changed.error().code != Code::unsupported);
    if (key == "context_length") HOLDS(!changed && launch.with_keys({{key, {UINT32_MAX}}}).has_value());
}

// Each of these makes llama.cpp throw or abort as it loads.
RC_GTEST_PROP(LlamaCpp, RefusesKeysThatContradictTheLayers, ()) {
    const std::string architecture = any_text(
        {"llama", "qwen3moe", "glm4moe", "mistral-large4", "inkling2_loop", "deepseek4", "deepseek41", "qwen4exp"});
    const Launch launch("llama.cpp", "h100", architecture);
    const std::uint64_t layers = count_in(launch, "block_count");
    Numbers ahead(layers, 0);
    ahead.front() = 1;
    const std::map<std::string, std::vector<Launch::Keys>> wrong{
        {"llama",
         {{{"attention.head_count_kv", {0}}},
          {{"attention.key_length", {0}}},
          {{"attention.value_length", {0}}},
          {{"embedding_length", {0}}},
          {{"attention.head_count_kv", Numbers(layers + 1, 1)}},
          {{"block_count", {layers + 1}}}}},
        {"qwen3moe", {{{"expert_used_count", {0}}}}},
        {"glm4moe", {{{"nextn_predict_layers", {layers}}}}},
        {"mistral-large4", {{{"attention.kv_source_map", ahead}}}},
        {"inkling2_loop",
         {{{"loop.start", {1}}, {"loop.end", {1}}},
          {{"loop.end", {layers + 1}}},
          {{"loop.count", {513}}},
          {{"loop.count", {1U << 30U}}}}},
        {"deepseek4",
         {{{"attention.compress_ratios", Numbers(layers + 1, any_of<std::uint64_t>({1, 2, 3, 5, 127, 129}))}}}},
        {"deepseek41",
         {{{"attention.compress_ratios", Numbers(layers + 1, any_of<std::uint64_t>({0, 3, 4}))}},
          {{"attention.kv_source_layers", {0, layers}}}}},
        {"qwen4exp", {{{"ple.layers", {0, layers}}}, {{"ple.layers", {0}}}}}};
    HOLDS(!launch.with_keys(any_in(wrong.at(architecture))));
    HOLDS(!launch.with_keys({{"context_length", {}}}, "-c=0") &&
          launch.with_keys({{"context_length", {}}}).has_value());
}

// GLM-5.2's first files list no indexers. llama.cpp knows them by their context, and gives one to every fourth layer.
RC_GTEST_PROP(LlamaCpp, KnowsAGlmsIndexersByItsContext, ()) {
    const Launch launch("llama.cpp", "h100", "glm-dsa");
    const std::uint64_t context = (1U << 20U) - between(0, 1);
    Numbers has_one(count_in(launch, "block_count") + 1, 1);
    for (std::size_t layer = 3; layer < has_one.size() && context == 1U << 20U; ++layer)
        has_one[layer] = (layer - 2) % 4 == 0 && layer < 78 ? 1 : 0;
    const auto listing = [&](const Numbers& types) {
        return launch.with_keys({{"context_length", {context}}, {"attention.indexer.types", types}});
    };
    HOLDS(allocate_alike(listing({}), listing(has_one)));
    HOLDS(!launch.with_keys({{"context_length", {2048}}}, "-np=1") &&
          launch.with_keys({{"context_length", {4096}}}, "-np=1").has_value());
}

RC_GTEST_PROP(LlamaCpp, LeavesAVastTableInItsFile, ()) {
    const std::string architecture = any_text({"gemma4", "llama"});
    const std::string card = any_text({"h100", "gb10"});
    const Launch launch("llama.cpp", card, architecture);
    const auto with_rows = [&launch](std::uint64_t rows) {
        return launch.changed([rows](cases::OpenModel& model) {
            constexpr std::string_view name = "per_layer_token_embd.weight";
            model.files.back().content->tensors.push_back({"stays.weight", "F32", {1}});
            model.edit_tensors([name](const cases::ListedTensor& each) { return each.name != name; });
            model.files.back().content->tensors.back() = {std::string(name), "F16", {1024, rows}};
        });
    };
    const std::uint64_t rows = (1U << 21U) + between(0, 1);
    const Result<Deployed> vast = with_rows(rows);
    const bool stays = rows > 1U << 21U && architecture == "gemma4" && card == "h100";
    const auto on_the_host = [](const Result<Deployed>& it) {
        return bytes_in(it, {Memory::pageable}, Purpose::weights);
    };
    HOLDS(on_the_host(vast) == on_the_host(with_rows(1)) - 2048 + (stays ? 0 : rows * 2048));
    HOLDS(says(vast, "stay in their file") == stays);
}

// ggml_backend_cuda_device_supports_op has the sizes of a state, and the judge found the rest.
RC_GTEST_PROP(LlamaCpp, ClaimsNoBoundWhereAKernelIsMissingOrAborts, ()) {
    const std::string architecture = any_text({"mamba2", "kimi-linear", "inkling2", "deepseek32", "qwen3"});
    Launch launch("llama.cpp", "h100", architecture);
    if (!fits(launch.plain())) return;
    const std::uint64_t sequences = between(1, 4);
    const bool is_shared = one_in(2);
    const Result<Deployed> several = launch.with(fmt::format("-np={} {}", sequences, is_shared ? "-kvu" : "-no-kvu"));
    HOLDS(says(several, "unless -np divides -ub") == (architecture == "kimi-linear" && sequences == 3 && !is_shared));
    HOLDS(says(launch.with("-fa=off"), "sparse attention without") == (architecture == "deepseek32"));
    HOLDS(launch.with("-ctk=f8_e4m3 -ctv=f8_e4m3").has_value() || architecture != "qwen3");
    if (architecture == "deepseek32") HOLDS(says(launch.with("-ctk=f8_e4m3 -ctv=f8_e4m3"), "FP8"));
    if (architecture == "inkling2") HOLDS(says(launch.with(any_text({"-ctk=bf16", "-ctv=bf16"})), "is not f16"));
    if (architecture != "mamba2") return;
    const auto size = any_of<std::uint64_t>({16, 48, 64, 96, 128, 256, 512});
    HOLDS(says(launch.with_keys({{"ssm.state_size", {size}}}), "recurrent state of this shape") ==
          (size < 64 || size > 256));
    for (const std::uint64_t heads : {std::uint64_t{0}, count_in(launch, "ssm.inner_size") / 8})
        HOLDS(says(launch.with_keys({{"ssm.time_step_rank", {heads}}}), "recurrent state of this shape"));
}

}  // namespace
}  // namespace loadproof::properties
