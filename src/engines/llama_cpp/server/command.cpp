#include "engines/llama_cpp/server/command.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "engines/llama_cpp/server/flag_table.hpp"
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
    words.insert(words.end(), {flag, fmt::format("{}", value)});
}

void add_step_and_cache_types(Words& words, const CacheSettings& cache, std::uint64_t batch_size) {
    add(words, "-fa", cache.flash_attention ? "on" : "off");
    add(words, "-b", batch_size);
    add(words, "-ub", cache.ubatch_size);
    add(words, "-ctk", cache.key_type);
    add(words, "-ctv", cache.value_type);
    if (cache.swa_full) words.emplace_back("--swa-full");
}

std::string device_names(std::span<const std::size_t> gpus) { return fmt::format("CUDA{}", separated(gpus, ",CUDA")); }

// The first pattern that matches counts, so they come before --n-cpu-moe.
void add_what_is_moved(Words& words, const ServerArgs& launch) {
    if (!launch.devices.empty()) add(words, "--device", device_names(launch.devices));
    if (launch.takes_one_gpu) {
        add(words, "-sm", "none");
        add(words, "-mg", launch.main_gpu);
    }
    if (!launch.overrides.empty()) add(words, "-ot", as_typed(launch.overrides));
    if (!launch.offloads_the_cache) words.emplace_back("--no-kv-offload");
    if (launch.load_mode != LoadMode::automatic)
        add(words, "--load-mode", load_mode_names.at(std::to_underlying(launch.load_mode)));
    if (launch.shifts_the_context) words.emplace_back("--context-shift");
    if (launch.cache_reuse > 0) add(words, "--cache-reuse", launch.cache_reuse);
}

void add_drafting(Words& words, const DraftArgs& draft, std::optional<std::size_t> file, std::size_t first_gpu) {
    Words types = draft.ngram_types;
    if (draft.is_mtp || file) types.emplace_back(draft.is_mtp ? "draft-mtp" : "draft-simple");
    if (!types.empty()) add(words, "--spec-type", separated(types, ","));
    if (std::ranges::count(types, "ngram-mod") > 0) add(words, "--spec-ngram-mod-n-max", draft.ngram_mod_tokens);
    if (!draft.is_mtp && !file) return;
    add(words, "--spec-draft-n-max", draft.tokens);
    if (draft.key_type != "f16") add(words, "-ctkd", draft.key_type);
    if (draft.value_type != "f16") add(words, "-ctvd", draft.value_type);
    if (draft.ubatch_size) add(words, "--spec-draft-n-ubatch", *draft.ubatch_size);
    if (!file) return;
    add(words, "-md", placeholder_of_companion(*file));
    const bool has_stated_layers = draft.gpu_layers && draft.gpu_layers->kind == Count::Kind::stated;
    add(words, "-ngld", has_stated_layers ? std::to_string(draft.gpu_layers->stated) : "all");
    add(words, "-devd", device_names(std::array{draft.gpu.value_or(first_gpu)}));
}

void add_projector(Words& words, const ProjectorArgs& projector, std::size_t file) {
    add(words, "--mmproj", placeholder_of_companion(file));
    if (!projector.is_on_a_gpu) words.emplace_back("--no-mmproj-offload");
    if (projector.is_on_a_gpu && projector.gpu) add(words, "-mmdev", device_names(std::array{*projector.gpu}));
    const auto& [fewest, most, of_a_batch] = projector.images;
    if (fewest) add(words, "--image-min-tokens", *fewest);
    if (most) add(words, "--image-max-tokens", *most);
    if (of_a_batch) add(words, "--mtmd-batch-max-tokens", *of_a_batch);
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
    add_what_is_moved(words, launch);
    if (placement.cpu_expert_layers > 0) add(words, "--n-cpu-moe", placement.cpu_expert_layers);
    if (placement.layers_by_gpu.size() > 1 && placement.gpu_layers() > 0)
        add(words, "-ts", separated(placement.layers_by_gpu, ","));
    add_step_and_cache_types(words, cache, plan.settings.batch_size);
    add_drafting(words, launch.draft, served.draft_number, served.gpus.front());
    if (served.projector_number) {
        add_projector(words, launch.projector, *served.projector_number);
    } else if (launch.projector.is_left_out || !estimate.unused_projector.empty()) {
        words.emplace_back("--no-mmproj");
    }
    if (const auto declared = context_to_declare(cache, shape.trained_context); declared && !launch.pasted) {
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
    add_what_is_moved(words, launch);
    if (experts.kind == Count::Kind::all) words.emplace_back("--cpu-moe");
    if (experts.stated > 0) add(words, "--n-cpu-moe", experts.stated);
    if (!launch.tensor_split.empty()) add(words, "-ts", separated(launch.tensor_split, ","));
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
        } else if (!launch.projector.is_left_out) {
            add_projector(words, launch.projector, number);
        }
    }
    add_drafting(words, launch.draft, draft, launch.devices.empty() ? 0 : launch.devices.front());
    if (launch.cache_ram) add(words, "--cache-ram", *launch.cache_ram);
    if (launch.checkpoints) add(words, "--ctx-checkpoints", *launch.checkpoints);
    const bool leaves_choices = layers.kind == Count::Kind::automatic || experts.kind == Count::Kind::automatic ||
                                launch.wants_largest_context || launch.searches_for_a_split ||
                                (launch.fit_context && context == 0);
    add(words, "--fit", leaves_choices ? "on" : "off");
    return words;
}

Words spelt_out_for(const Pasted& pasted, const Words& command) {
    std::string left_out = "-m -md --mmproj";
    for (const Unplanned& each : pasted.unplanned) {
        const FlagRow* row = row_spelt(server_flags(), each.name);
        const bool is_kept = std::ranges::count(pasted.kept, each.name) > 0;
        if (is_kept && row != nullptr && row->bearing == Bearing::planned && row->name() != "--override-tensor")
            left_out += fmt::format(" {}", row->spellings);
    }
    return flags_without(std::span(command).subspan(1), left_out);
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
