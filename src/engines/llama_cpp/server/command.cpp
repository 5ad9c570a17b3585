#include "engines/llama_cpp/server/command.hpp"

#include <fmt/ranges.h>

#include "io/subfolder.hpp"

namespace loadproof::llama_cpp {
namespace {

// A remote file has yet to be downloaded, and keeps its name when it is.
std::string path_for(const std::string& folder, const std::string& file) {
    if (file.starts_with("hf:") || file.contains("://")) return std::string(base_name_of(file));
    return file.starts_with('/') ? file : path_in(folder, file);
}

template <class Value>
void add(Words& words, const char* flag, const Value& value) {
    words.insert(words.end(), {flag, fmt::to_string(value)});
}

void add_step_and_cache_types(Words& words, const CacheSettings& cache, std::uint64_t batch_size) {
    add(words, "-fa", cache.flash_attention ? "on" : "off");
    add(words, "-b", batch_size);
    add(words, "-ub", cache.ubatch_size);
    add(words, "-ctk", cache.key_type);
    add(words, "-ctv", cache.value_type);
    if (cache.swa_full) words.emplace_back("--swa-full");
}

void add_drafting(Words& words, const ServerArgs& launch, std::optional<std::size_t> draft) {
    if (!launch.drafts_with_mtp && !draft) return;
    add(words, "--spec-type", launch.drafts_with_mtp ? "draft-mtp" : "draft-simple");
    add(words, "--spec-draft-n-max", launch.drafted_tokens);
    if (!draft) return;
    add(words, "-md", placeholder_of_companion(*draft));
    add(words, "-ngld", "all");
    add(words, "-devd", "CUDA0");
}

// The position embeddings have a row for each trained token, and glm-dsa tells its versions apart by that length.
bool can_be_told_another_context(const LoadedModel& model) {
    return model.rules->layers.indexer.layers != Indexers::by_glm_version &&
           std::ranges::count(model.input, "position_embd.weight", &Tensor::name) == 0;
}

}  // namespace

std::optional<std::uint64_t> context_to_declare(const CacheSettings& cache, std::uint64_t trained) {
    const std::uint64_t of_each = (cache.context + cache.parallel - 1) / cache.parallel;
    return trained > 0 && of_each > in_whole_steps(trained) ? std::optional(in_whole_steps(of_each)) : std::nullopt;
}

Result<Words> command_for(const ServerPlan& plan, const ServedModels& served, const ServerArgs& launch,
                          const Estimate& estimate) {
    const CacheSettings& cache = plan.settings.cache;
    const CacheShape& shape = served.model.cache_shape;
    const Placement& placement = plan.placement;
    Words words{"llama-server", "-m", "{}"};
    add(words, "-c", cache.context);
    add(words, "-np", cache.parallel);
    words.emplace_back(cache.kv_unified ? "--kv-unified" : "--no-kv-unified");
    add(words, "-ngl", placement.gpu_layers());
    if (placement.cpu_expert_layers > 0) add(words, "--n-cpu-moe", placement.cpu_expert_layers);
    if (placement.layers_by_gpu.size() > 1 && placement.gpu_layers() > 0)
        add(words, "-ts", fmt::join(placement.layers_by_gpu, ","));
    add_step_and_cache_types(words, cache, plan.settings.batch_size);
    add_drafting(words, launch, served.draft_number);
    if (served.projector_number) {
        add(words, "--mmproj", placeholder_of_companion(*served.projector_number));
    } else if (launch.leaves_out_the_projector || !estimate.unused_projector.empty()) {
        words.emplace_back("--no-mmproj");
    }
    if (const auto declared = context_to_declare(cache, shape.trained_context)) {
        if (!can_be_told_another_context(served.model))
            return as_the_engines_own(refuse_and_advise(
                Code::unsupported, shape.path,
                fmt::format("llama-server gives no sequence of this model more than {} tokens", shape.trained_context),
                "Ask for a shorter context, or for more sequences."));
        add(words, "--override-kv", fmt::format("{}.context_length=int:{}", served.model.architecture, *declared));
    }
    add(words, "--cache-ram", plan.limits.cache_ram);
    add(words, "--ctx-checkpoints", plan.limits.checkpoints);
    add(words, "--fit", "off");
    return words;
}

Words command_as_stated(const ServerArgs& launch, const Estimate& estimate) {
    Words words{"llama-server", "-m", "{}"};
    const std::uint64_t context =
        launch.sequence_context ? *launch.sequence_context * launch.parallel.value_or(4) : launch.context;
    if (context > 0) add(words, "-c", context);
    if (launch.parallel) add(words, "-np", *launch.parallel);
    if (launch.kv_unified) words.emplace_back(*launch.kv_unified ? "--kv-unified" : "--no-kv-unified");

    const Count layers = launch.gpu_layers.value_or(Count{launch.fit ? Count::Kind::automatic : Count::Kind::all});
    const Count experts = launch.cpu_expert_layers.value_or(Count());
    if (layers.kind == Count::Kind::all) add(words, "-ngl", "all");
    if (layers.kind == Count::Kind::stated) add(words, "-ngl", layers.stated);
    if (experts.kind == Count::Kind::all) words.emplace_back("--cpu-moe");
    if (experts.stated > 0) add(words, "--n-cpu-moe", experts.stated);
    if (!launch.tensor_split.empty()) add(words, "-ts", fmt::join(launch.tensor_split, ","));
    add_step_and_cache_types(words,
                             {.key_type = launch.key_type,
                              .value_type = launch.value_type,
                              .ubatch_size = launch.ubatch_size,
                              .swa_full = launch.swa_full,
                              .flash_attention = launch.flash_attention},
                             launch.batch_size);

    std::optional<std::size_t> draft;
    for (std::size_t number = 0; number < estimate.companions.size(); ++number) {
        const CompanionModel& companion = estimate.companions[number];
        if (companion.runs) {
            draft = number;
        } else if (companion.model->checkpoint().architecture != "clip") {
            add(words, "--lora", placeholder_of_companion(number));
        } else if (!launch.leaves_out_the_projector) {
            add(words, "--mmproj", placeholder_of_companion(number));
        }
    }
    add_drafting(words, launch, draft);
    if (launch.cache_ram) add(words, "--cache-ram", *launch.cache_ram);
    if (launch.checkpoints) add(words, "--ctx-checkpoints", *launch.checkpoints);
    const bool leaves_choices = layers.kind == Count::Kind::automatic || experts.kind == Count::Kind::automatic ||
                                launch.wants_largest_context || launch.searches_for_a_split;
    add(words, "--fit", leaves_choices ? "on" : "off");
    return words;
}

Words with_its_files(Words command, const Estimate& estimate) {
    std::map<std::string, std::string> files{{"{}", estimate.files.front().path}};
    for (std::size_t number = 0; number < estimate.companions.size(); ++number)
        files[placeholder_of_companion(number)] = estimate.companions[number].path;
    for (std::string& word : command) {
        if (files.contains(word)) word = path_for(estimate.local_folder, files[word]);
    }
    return command;
}

}  // namespace loadproof::llama_cpp
