// What must hold of vLLM's plans, and of no other engine's.
#include <fmt/ranges.h>

#include "core/text.hpp"
#include "engines/registry/registry.hpp"
#include "launches.hpp"

namespace loadproof::properties {
namespace {

RC_GTEST_PROP(Vllm, RefusesAConfigThatIsNotOfItsTensors, ()) {
    const Launch launch("vllm", "h100");
    const std::string key =
        any_text({"hidden_size", "vocab_size", "num_hidden_layers", "num_key_value_heads", "head_dim", "num_experts",
                  "num_local_experts", "n_routed_experts", "kv_lora_rank"});
    const std::uint64_t factor = any_of<std::uint64_t>({2, 2, 0, std::uint64_t{1} << 31U});
    bool bears_on_tensors = false;
    const Result<Deployed> changed = launch.with_config([&](Json& config, Json& /*whole*/) {
        const bool is_unread = config.contains("kv_lora_rank") && has_word("num_key_value_heads head_dim", key);
        bears_on_tensors = config.value(key, Json()).is_number() && !is_unread;
        if (bears_on_tensors) config[key] = config[key].get<std::uint64_t>() * factor;
    });
    HOLDS(changed.has_value() != bears_on_tensors);
}

RC_GTEST_PROP(Vllm, RefusesTensorsThatItCannotAccountFor, ()) {
    const Launch launch("vllm", "h100");
    const std::string lost =
        any_text({"embed_tokens.", "lm_head.", "o_proj.", "q_proj.", "k_proj.", "v_proj.", "down_proj", "out_proj."});
    const std::string added =
        any_text({"model.novel.weight", "model.layers.x.weight", "weight", "model.layers.0.novel.weight"});
    const bool loses_one = one_in(2);
    std::size_t changes = 0;
    const Result<Deployed> changed = launch.changed([&](cases::OpenModel& model) {
        model.edit_tensors([&](cases::ListedTensor& tensor) {
            const bool is_lost = loses_one && tensor.name.contains(lost) && !tensor.name.starts_with("mtp.");
            changes += is_lost ? 1 : 0;
            return !is_lost;
        });
        if (loses_one) return;
        model.files.back().content->tensors.push_back({added, "BF16", {64, 64}});
        model.files.back().indexed.insert(added);
        ++changes;
    });
    HOLDS(changed.has_value() == (changes == 0));
}

RC_GTEST_PROP(Vllm, CountsAHeadThatIsStoredBesideATiedConfig, ()) {
    const Launch launch("vllm", "h100");
    const cases::Body& body = *launch.example().body();
    const Result<Deployed> changed = launch.with_config([&body](Json& config, Json& whole) {
        config["tie_word_embeddings"] = whole["tie_word_embeddings"] = !body.is_tied;
    });
    // The classes of these never tie their heads in vLLM.
    const bool can_be_tied = !contains_any(body.model_type, "deepseek gpt_oss glm4_moe qwen3_next");
    HOLDS(changed.has_value() == (!body.is_tied && can_be_tied));
    if (!changed) return;
    const Json head = changed->json().at("vllm").at("allowances");
    const auto stored =
        std::ranges::find(head, "stored_head", [](const Json& each) { return each.at("name").get<std::string>(); });
    HOLDS(stored != head.end() &&
          stored->at("high_bytes") >= body.vocabulary * launch.example().decoder->embedding() * 2);
}

RC_GTEST_PROP(Vllm, RefusesAConfigThatItsRulesWereNotProvenOn, ()) {
    const Launch launch("vllm", "h100");
    const Json patch = Json::parse(any_text(
        {R"({"is_causal": false})", R"({"index_topk": 2048})", R"({"dual_chunk_attention_config": {}})",
         R"({"layer_types": ["full_attention"], "num_hidden_layers": 99})", R"({"model_max_length": 1073741824})",
         R"({"rope_parameters": null, "rope_scaling": {"rope_type": "longrope", "type": null}})",
         R"({"rope_parameters": null, "rope_scaling": {"rope_type": "yarn", "type": "linear"}})",
         R"({"rope_parameters": null, "rope_scaling": {"rope_type": "yarn", "type": null, "factor": 0}})",
         R"({"max_position_embeddings": null})",
         R"({"max_seq_len": 4095, "rope_scaling": null, "rope_parameters": null})"}));
    HOLDS(!launch.with_config([&patch](Json& config, Json& /*whole*/) { config.merge_patch(patch); }));

    HOLDS(!launch.with_config([](Json& /*config*/, Json& whole) {
        Json& scheme = whole["quantization_config"];
        const std::string method = scheme.is_null() ? "" : scheme.at("quant_method");
        const std::string group = "/config_groups/group_0/weights/";
        std::vector<std::pair<std::string, Json>> changes{{"/quant_method", "bitsandbytes"}};
        if (method.empty()) changes.emplace_back("/quant_method", "mxfp4");
        if (method == "fp8") changes = {{"/weight_block_size/1", 64}};
        if (method == "awq") changes = {{"/bits", 8}, {"/group_size", 16}, {"/zero_point", false}};
        if (method == "gptq") changes = {{"/bits", 3}, {"/group_size", -1}, {"/desc_act", true}, {"/sym", false}};
        if (method == "compressed-tensors")
            changes = {{"/kv_cache_scheme", Json::object()},
                       {group + "symmetric", false},
                       {group + "num_bits", 2},
                       {group + "strategy", "tensor"},
                       {"/config_groups/more/weights/strategy", "group"}};
        const auto [pointer, value] = any_in(changes);
        scheme[Json::json_pointer(pointer)] = value;
    }));
}

RC_GTEST_PROP(Vllm, PlansAlikeWhatIsOnlyWrittenOtherwise, ()) {
    const Launch launch("vllm", "h100");
    const std::string unloaded =
        any_text({"mtp.novel.weight", "model.layers.0.self_attn.rotary_emb.inv_freq", "model.layers.999.novel.weight"});
    const Result<Deployed> changed = launch.changed([&](cases::OpenModel& model) {
        model.files.back().content->tensors.push_back({unloaded, "F32", {64}});
        model.files.back().indexed.insert(unloaded);
        Json whole = Json::parse(*model.config());
        Json& config = whole.contains("text_config") ? whole["text_config"] : whole;
        config["is_causal"] = true;
        config["seq_length"] = 1U << 30U;
        if (config.contains("torch_dtype")) config["dtype"] = config["torch_dtype"];
        config.erase("torch_dtype");

        // A list of layers that follows its class's own pattern says nothing new.
        const std::vector<std::string> types = config.value("layer_types", std::vector<std::string>());
        const auto period = static_cast<std::size_t>(std::ranges::find(types, "full_attention") - types.begin()) + 1;
        bool is_periodic = period <= types.size() && period > 1;
        for (std::size_t layer = 0; layer < types.size(); ++layer)
            is_periodic = is_periodic && (types[layer] == "full_attention") == ((layer + 1) % period == 0);
        if (is_periodic) {
            config.erase("layer_types");
            config["full_attention_interval"] = config["sliding_window_pattern"] = period;
        }
        *model.config() = whole.dump();
    });
    if (!changed) RC_FAIL(changed.error().message);
    HOLDS(changed->json().at("vllm") == launch.plain().json().at("vllm"));
}

std::pair<double, double> allowance_in(const Result<Deployed>& deployed, std::string_view name) {
    const Json allowances = deployed.value().json().at("vllm").at("allowances");
    const Json found =
        *std::ranges::find(allowances, name, [](const Json& each) { return each.at("name").get<std::string>(); });
    return {found.at("low_bytes").get<double>() / 0x1p30, found.at("high_bytes").get<double>() / 0x1p30};
}

// The figures are GiB, from llm-d-planner's logs of vLLM 0.19.0 on H100s. That kept no state for its sampler.
RC_GTEST_PROP(Vllm, AllowsForWhatRealCardsHaveLogged, ()) {
    Launch launch("vllm", "h100");
    const auto covers = [](std::pair<double, double> allowance, double least, double most) {
        return allowance.first <= least && most <= allowance.second;
    };
    const Result<Deployed> one = launch.with("--max-num-batched-tokens=8192 --max-num-seqs=1");
    const Result<Deployed> two = launch.with("--max-num-batched-tokens=8192 --max-num-seqs=1 --data-parallel-size=2");
    RC_PRE(two.has_value());
    HOLDS(covers(allowance_in(one, "other"), 0.25, 0.46) && covers(allowance_in(two, "other"), 0.25, 2.21));
    if (const Result<Deployed> stages = launch.with("-pp=2")) HOLDS(covers(allowance_in(stages, "other"), 0.07, 0.07));
    HOLDS(covers(allowance_in(one, "context_and_nccl"), 0.51, 0.51) &&
          allowance_in(one, "context_and_nccl").first > 0.25);
    for (const char* name : {"other", "context_and_nccl"})
        HOLDS(allowance_in(one, name).second < allowance_in(two, name).second);
    HOLDS(allowance_in(launch.with("--enforce-eager"), "cuda_graphs").second == 0);

    // A step's activations go with its tokens, and its logits with the sequences.
    const auto [low, high] =
        allowance_in(launch.with("--max-num-batched-tokens=65536 --max-num-seqs=1"), "activations");
    HOLDS(low >= allowance_in(one, "activations").first && high >= allowance_in(one, "activations").second);
    HOLDS(high > 65'536.0 * static_cast<double>(launch.example().decoder->embedding()) * 2 * 3 / 0x1p30);
    const double logits = 8192.0 * static_cast<double>(launch.example().body()->vocabulary) * 4 / 0x1p30;
    HOLDS(allowance_in(launch.with("--max-num-batched-tokens=8192 --max-num-seqs=8192"), "activations").second >
          3.5 * logits);
    HOLDS(bytes_in(launch.with("--max-num-seqs=100"), {Memory::pinned}, Purpose::requests) >= 100UL * 4096 * 4);
}

RC_GTEST_PROP(Vllm, MindsTheMachineThatItsRanksShare, ()) {
    Launch launch("vllm", "2xh100");
    const auto free = any_of({240_MiB, 241_MiB});
    const auto small_shm = [free](Machine& machine) { machine.host.shared_memory = free; };
    HOLDS(fits(launch.in(small_shm)));
    HOLDS(fits(launch.in(small_shm, "--data-parallel-size=2")) ==
          (free == 241_MiB && fits(launch.with("--data-parallel-size=2"))));
    HOLDS(!launch.with("--data-parallel-size=3") && !launch.with("--data-parallel-size=2", "--gpu=h100,a100"));
    HOLDS(!launch.with("--data-parallel-size=64 -pp=2", "--gpu=h100"));
    HOLDS(!launch.with("", "--compute-capability=" + any_text({"7.5", "11.0", "13.0"})));
    HOLDS(launch.with("", "--host-memory=1GiB").value().plan.verdict == Verdict::does_not_fit);
}

RC_GTEST_PROP(Vllm, OffersEachPlainChangeThatFits, ()) {
    Launch launch("vllm", "h100");
    const std::uint64_t weights = launch.plain().bytes_for(Purpose::weights).count();
    const std::string machine = fmt::format("--device-memory={}", weights + (between(4, 12) << 30U));
    const std::string flags =
        any_text({"", "--max-model-len=32768 ", "--gpu-memory-utilization=0.99 ", "--kv-cache-memory-bytes=64GiB "});
    const Result<Deployed> denied = launch.with(flags, machine);
    if (!denied || fits(denied)) return;
    HOLDS(denied->text({}).contains(denied->json().at("reason").get<std::string>()));
    HOLDS(launch.plain().json().at("reason").is_null());
    HOLDS(offers(denied, "eager") == fits(launch.with(flags + "--enforce-eager", machine)));
    const bool is_the_only_fault = fits(launch.with("", machine));
    if (flags.contains("utilization") && is_the_only_fault) HOLDS(offers(denied, "lower_utilization"));
    if (flags.contains("memory-bytes") && is_the_only_fault) HOLDS(offers(denied, "other_cache_size"));
    if (fits(launch.with(flags + "-tp=2", machine))) HOLDS(offers(denied, "more_gpus"));
}

RC_GTEST_PROP(Vllm, AnswersTheHarnessAsItPlans, ()) {
    Launch launch("vllm", "h100");
    const std::uint64_t requests = between(1, 3);
    Workload workload{.context = 4096 * requests,
                      .parallel = requests,
                      .key_type = "auto",
                      .value_type = "auto",
                      .ubatch_size = 2048,
                      .gpus = between(1, 2)};
    const std::string flags = fmt::format("--max-num-batched-tokens=2048 -tp={}", workload.gpus);
    const WorkloadRules rules = engine_named("vllm")->workloads();
    const Estimate& estimate = *launch.plain().estimate;
    const Result<Needs> needs = rules.needs_for(estimate, workload);
    std::set<Bytes> weights;
    std::set<Bytes> caches;
    std::set<Bytes> of_all_requests;
    for (const std::string card : {"h100", "a100", "rtx3060", "rtx4090", "rtx5090", "b200"}) {
        const Result<Deployed> planned = launch.with(flags, "--gpu=" + card);
        HOLDS(planned || !needs);
        if (!planned) return;
        weights.insert(planned->bytes_for(Purpose::weights));
        caches.insert(planned->cache->total_bytes);
        of_all_requests.insert(bytes(planned->cache->total_bytes.count() * requests));
    }
    HOLDS(needs.value().weights == *weights.begin() && needs->cache == *caches.begin());
    HOLDS(needs->on_each_gpu.count() * workload.gpus == needs->weights.count() + needs->cache.count());
    const std::vector<Bytes> answers = rules.caches_for(estimate, workload).value();
    HOLDS(std::ranges::is_permutation(answers, of_all_requests));
    const Result<Deployed> on_the_line =
        launch.with(flags, fmt::format("--device-memory={} --reserve=0", needs->on_busiest_gpu.count()));
    HOLDS(on_the_line.value().plan.verdict != Verdict::does_not_fit);
    workload.value_type = "fp8";
    HOLDS(!rules.needs_for(estimate, workload));
}

RC_GTEST_PROP(Vllm, WithNoRulePlacesTheWeights, ()) {
    Launch launch("vllm", "2xh100");
    expect_the_weights_alone(launch,
                             "--pipeline-parallel-size=1 --data-parallel-size=1 --kv-cache-memory-bytes=1GiB -tp=auto");
}

RC_GTEST_PROP(Vllm, TakesEachFlagToItsLimitAndNoFurther, ()) {
    Launch launch("vllm", "h100");
    const auto [taken, refused] = any_of<std::pair<const char*, const char*>>(
        {{"-tp=1", "-tp=0"},
         {"-tp=auto", "-tp=65"},
         {"--max-model-len=auto", "--max-model-len=0"},
         {"--block-size=64", "--block-size=24"},
         {"--gpu-memory-utilization=1", "--gpu-memory-utilization=1.01"},
         {"--gpu-memory-utilization=0.01", "--gpu-memory-utilization=0"},
         {"--kv-cache-dtype=auto", "--kv-cache-dtype=fp8_e5m2"},
         {"-pp=1", "-pp=64 -tp=2"},
         {"--max-num-seqs=99 --max-num-batched-tokens=99", "--max-num-seqs=100 --max-num-batched-tokens=99"}});
    HOLDS(launch.with(taken).has_value());
    HOLDS(!launch.with(refused));
    HOLDS(launch.with("--max-model-len=2k").value().context == 2000U &&
          launch.with("--max-model-len=2K").value().context == 2048U);

    Deployed it = launch.plain();
    Estimate remote = *it.estimate;
    remote.revision = "c0ffee";
    remote.remote_folder = any_text({"hf:a/b", "hf:a/b/c", "https://a/b"});
    const Words command = it.engine->plan(remote, it.request, it.machine, it.reserves).value().command;
    const bool is_a_root = remote.remote_folder == "hf:a/b";
    HOLDS(command.at(2) == (is_a_root ? "a/b" : "./model") &&
          (value_of("--revision", command) == "c0ffee") == is_a_root);
    HOLDS(!value_of("--data-parallel-size --pipeline-parallel-size --enforce-eager", command));
}

}  // namespace
}  // namespace loadproof::properties
