// Restates add_cli_args in vllm/engine/arg_utils.py.
#include "engines/vllm/launch.hpp"

#include <charconv>
#include <functional>

#include "core/text.hpp"
#include "machine/cards.hpp"
#include "plan/rooms.hpp"

namespace loadproof::vllm {
namespace {

constexpr std::uint64_t most_tokens = std::uint64_t{1} << 30U;

Flags::Taken take_tensor_parallel(EngineArgs& launch, std::string_view typed) {
    launch.searches_for_gpus = typed == "auto";
    launch.tensor_parallel = launch.searches_for_gpus ? 1 : parse_digits(typed).value_or(0);
    if (launch.tensor_parallel >= 1 && launch.tensor_parallel <= most_gpus) return {};
    return std::unexpected(fmt::format("{} is neither a number from 1 to {} nor auto", excerpt(typed), most_gpus));
}

// As in vLLM, a small k is 1,000 and a capital one 1,024.
Flags::Taken take_length(EngineArgs& launch, std::string_view typed) {
    launch.length.reset();
    launch.wants_longest = typed == "-1" || typed == "auto";
    if (launch.wants_longest) return {};
    const std::uint64_t unit = typed.ends_with('K') ? 1024 : (typed.ends_with('k') ? 1000 : 1);
    const std::uint64_t number = parse_digits(typed.substr(0, typed.size() - (unit > 1 ? 1 : 0))).value_or(0);
    if (number == 0 || number > most_tokens / unit)
        return std::unexpected(excerpt(typed) + " is neither a count of tokens, such as 8192 or 128K, nor -1");
    launch.length = number * unit;
    return {};
}

Flags::Taken take_cache_type(EngineArgs& launch, const std::string& typed) {
    if (!has_word("auto fp8 fp8_e4m3", typed))
        return std::unexpected("the rules are proven for auto, fp8 and fp8_e4m3");
    launch.cache_type = typed;
    return {};
}

Flags::Taken take_dtype(EngineArgs& launch, const std::string& typed) {
    if (!has_word("auto half float16 bfloat16", typed))
        return std::unexpected("the rules are proven for auto, float16 and bfloat16");
    launch.dtype = typed == "half" ? "float16" : typed;
    return {};
}

Flags::Taken take_utilization(EngineArgs& launch, std::string_view typed) {
    launch.utilization = 0;
    launch.is_utilization_stated = true;
    const bool is_a_number = std::from_chars(typed.begin(), typed.end(), launch.utilization).ptr == typed.end();
    if (is_a_number && launch.utilization > 0 && launch.utilization <= 1) return {};
    return std::unexpected(excerpt(typed) + " is not a share above 0 and up to 1");
}

}  // namespace

void declare_sizing_flags(Flags& flags, EngineArgs& launch) {
    flags.add({"--tensor-parallel-size", "N|auto", "GPUs that share each layer; auto finds the fewest (default 1)",
               std::bind_front(take_tensor_parallel, std::ref(launch))});
    flags.also_spelt("-tp");
    flags.number("--pipeline-parallel-size", launch.pipeline_parallel, {1, most_gpus}, "Stages of layers (default 1)");
    flags.also_spelt("-pp");
    flags.number("--data-parallel-size", launch.data_parallel, {1, most_gpus},
                 "Copies, which share experts (default 1)");
    flags.also_spelt("-dp");
    flags.toggle("--enable-expert-parallel", launch.expert_parallel, "Give each GPU whole experts");
    flags.add({"--max-model-len", "N|-1", "Tokens in a request; -1 is the most that starts (default: the config's)",
               std::bind_front(take_length, std::ref(launch))});
    flags.number("--max-num-batched-tokens", launch.batched_tokens, {1, most_tokens},
                 "Tokens in a step (default: by GPU)");
    flags.number("--max-num-seqs", launch.sequences, {1, most_tokens},
                 "Requests in a step (default: by GPU, or as many as the blocks allow)");
    flags.add({"--dtype", "auto|float16|bfloat16",
               "The type of the weights and the activations (default: the config's, in 16 bits)",
               std::bind_front(take_dtype, std::ref(launch))});
    flags.text("--quantization", "METHOD", launch.quantization,
               "The checkpoint's own method, which is also the default");
    flags.also_spelt("-q");
    flags.add({"--kv-cache-dtype", "auto|fp8", "The cache's type (default auto, which is 16 bits)",
               std::bind_front(take_cache_type, std::ref(launch))});
    flags.number("--block-size", launch.block_size, {1, 1U << 16U}, "Tokens in a block (default: the backend's)");
    flags.toggle("--no-enable-prefix-caching", launch.no_prefix_caching, "Keep one recurrent state for a request");
    flags.toggle("--disable-hybrid-kv-cache-manager", launch.no_hybrid_manager, "Give sliding layers a full cache");
    flags.toggle("--language-model-only", launch.language_model_only, "Leave out the vision tower");
    flags.choice<Backend>("--attention-backend", launch.backend, backend_names,
                          "Which kernels attend (default: by GPU)");
}

void declare_budget_flags(Flags& flags, EngineArgs& launch) {
    flags.size("--kv-cache-memory-bytes", launch.cache_budget, "The cache on each GPU, which makes its figures exact");
    flags.add({"--gpu-memory-utilization", "SHARE", "Of each GPU, what vLLM may take (default: 0.92, or what is free)",
               std::bind_front(take_utilization, std::ref(launch))});
    flags.toggle("--enforce-eager", launch.is_eager, "Capture no CUDA graphs");
    declare_accepted_doubts(flags, launch.accepted);
}

std::vector<std::string> command_for(const EngineArgs& launch, const std::string& model) {
    std::vector<std::string> words{"vllm", "serve", model};
    const auto add = [&words](const char* flag, const auto& value) {
        words.insert(words.end(), {flag, fmt::format("{}", value)});
    };
    add("--tensor-parallel-size", launch.tensor_parallel);
    if (launch.pipeline_parallel > 1) add("--pipeline-parallel-size", launch.pipeline_parallel);
    if (launch.data_parallel > 1) add("--data-parallel-size", launch.data_parallel);
    if (launch.expert_parallel) words.emplace_back("--enable-expert-parallel");
    if (launch.length) add("--max-model-len", *launch.length);
    if (!launch.length && launch.wants_longest) add("--max-model-len", -1);
    if (launch.batched_tokens) add("--max-num-batched-tokens", *launch.batched_tokens);
    if (launch.sequences) add("--max-num-seqs", *launch.sequences);
    if (launch.dtype != "auto") add("--dtype", launch.dtype);
    if (!launch.quantization.empty()) add("--quantization", launch.quantization);
    if (launch.has_fp8_cache()) add("--kv-cache-dtype", launch.cache_type);
    if (launch.block_size) add("--block-size", *launch.block_size);
    if (launch.backend) add("--attention-backend", backend_names.at(std::to_underlying(*launch.backend)));
    if (launch.no_prefix_caching) words.emplace_back("--no-enable-prefix-caching");
    if (launch.no_hybrid_manager) words.emplace_back("--disable-hybrid-kv-cache-manager");
    if (launch.language_model_only) words.emplace_back("--language-model-only");
    if (launch.is_eager) words.emplace_back("--enforce-eager");
    add("--gpu-memory-utilization", launch.utilization);
    if (launch.cache_budget) add("--kv-cache-memory-bytes", launch.cache_budget->count());
    return words;
}

}  // namespace loadproof::vllm
