#include "estimate/estimate.hpp"

#include <algorithm>
#include <array>

#include "checkpoint/file_names.hpp"
#include "checkpoint/model_location.hpp"
#include "checkpoint/whole_model.hpp"
#include "core/async.hpp"
#include "core/doubt.hpp"
#include "estimate/doubts.hpp"
#include "experts/bank_sizing.hpp"
#include "io/subfolder.hpp"

namespace loadproof {
namespace {

Result<std::optional<ModelConfig>> config_or_params(const Checkpoint& checkpoint, Source& source) {
    if (checkpoint.is_pipeline || checkpoint.format == Format::gguf) return std::nullopt;
    if (!checkpoint.config || *checkpoint.config) return checkpoint.config;
    return ModelConfig::read(source, params_name);
}

// Whether what --with added runs by itself, with a cache of its own. A projector or an adapter does not.
Result<bool> is_draft_model(const Checkpoint& checkpoint, Source& source, bool may_own_the_config) {
    if (checkpoint.format == Format::gguf) {
        return checkpoint.metadata.text("general.type").value_or(std::nullopt).value_or("model") == "model" &&
               checkpoint.architecture != "clip";
    }
    // An adapter's folder often holds a copy of its base's config.
    if (!may_own_the_config || TRY(is_adapter(checkpoint, source))) return false;
    return TRY(source.has(config_name)) || TRY(source.has(params_name));
}

// `folder` is that of the checkpoint that it is about, as seen from the model's.
void add_warning(Estimate& estimate, const std::optional<Warning>& warning, std::string_view folder = "") {
    if (!warning) return;
    const auto& [code, message] = *warning;
    estimate.warnings.push_back({code, folder.empty() ? message : fmt::format("{}: {}", folder, message)});
}

Result<void> add_weights(Estimate& estimate, const Checkpoint& checkpoint, std::string_view folder) {
    for (const Shard& shard : checkpoint.shards)
        estimate.files.push_back({.path = path_in(folder, shard.path), .bytes = shard.bytes});
    const Tally together = estimate.weight_bytes.value_or(0_B) + TRY(weight_bytes_of(checkpoint));
    estimate.weight_bytes = TRY(exact(together, checkpoint.shards.back().path, "the files together"));
    for (const Warning& warning : checkpoint.warnings) add_warning(estimate, warning, folder);
    return {};
}

void add_tensors(Estimate& estimate, const Checkpoint& checkpoint) {
    if (checkpoint.depth == Depth::sizes_only) return;
    if (!estimate.breakdown) estimate.breakdown = Breakdown();
    estimate.breakdown->add(checkpoint);
    estimate.tensor_bytes = estimate.breakdown->all.bytes;
}

Result<void> add_banks(Estimate& estimate, const Model& model, Source& source, const EstimateRequest& request) {
    const Checkpoint& checkpoint = model.checkpoint();
    if (request.bank_format && checkpoint.format == Format::gguf) {
        return refuse(Code::unsupported, checkpoint.shards.front().path,
                      "a GGUF's banks follow from its own types, so it takes no --bank-format");
    }
    BankSizing sizing = TRY(
        checkpoint.format == Format::gguf
            ? size_gguf_banks(model, request.layout)
            : size_safetensors_banks(checkpoint, source, {.layout = request.layout, .format = request.bank_format}));
    if (auto* banks = std::get_if<Banks>(&sizing)) {
        estimate.banks_status = BanksStatus::sized;
        estimate.banks = std::move(*banks);
    } else if (const auto* unsized = std::get_if<Unsized>(&sizing)) {
        estimate.banks_status = BanksStatus::unsized;
        estimate.warnings.push_back({"banks_unsized", "expert banks are not sized: " + unsized->reason});
        if (!request.bank_format) return {};
        add_warning(estimate, warning_of(Doubt::widened_at_load,
                                         "--bank-format converts the experts, and what they then take is not counted"));
    } else {
        estimate.banks_status = BanksStatus::dense;
        if (request.bank_format)
            estimate.warnings.push_back({"flag_unused", "--bank-format changes nothing in a model with no experts"});
    }
    return {};
}

// For a model or a draft. An adapter has neither layers nor a cache of its own.
Result<void> add_what_running_takes(Estimate& estimate, const std::shared_ptr<const Model>& kept, Source& source,
                                    std::string_view folder, const EstimateRequest& request, Standing standing) {
    const Model& model = *kept;
    const Checkpoint& checkpoint = model.checkpoint();
    add_warning(estimate, doubt_of_missing_blocks(model, standing), folder);
    if (checkpoint.is_pipeline) {
        for (const Warning& doubt : TRY(doubts_of_missing_layers_in_components(checkpoint, source)))
            add_warning(estimate, doubt, folder);
    }
    const auto config = config_or_params(checkpoint, source);
    if (!config && is_transient(config.error().code)) return Refused(config.error());
    if (!config) {
        add_warning(estimate, Warning{"config_unread", "the tensors are not held to " + config.error().message},
                    folder);
    } else if (*config) {
        add_warning(estimate, doubt_of_missing_layers(model, **config, standing), folder);
        add_warning(estimate, doubt_of_widening(checkpoint, **config), folder);
    }
    if (request.cache) estimate.running.push_back({std::string(folder), kept, config});
    if (request.needs_a_cache_rule() && checkpoint.format == Format::safetensors)
        add_warning(estimate, TRY(doubt_of_another_engine(checkpoint, source)), folder);
    return {};
}

// Gives whether it runs by itself, as a draft model or an adapter's base does.
Result<bool> add_companion(Estimate& estimate, Source& source, const Companion& companion,
                           const EstimateRequest& request) {
    const auto kept = std::make_shared<Model>(TRY(read_checkpoint(source, {.file = companion.file}, request.depth)));
    const Model& model = *kept;
    const Checkpoint& checkpoint = model.checkpoint();
    const std::string first = path_in(companion.folder, checkpoint.shards.front().path);
    if (std::ranges::count(estimate.files, first, &ModelFile::path) > 0) {
        return refuse(Code::ambiguous, first, "it is counted already, so --with cannot add it");
    }
    estimate.companions.push_back({first, kept});
    TRY(add_weights(estimate, checkpoint, companion.folder));
    add_tensors(estimate, checkpoint);

    // A config.json beside the model's own safetensors is the model's.
    const bool may_own_the_config = !companion.folder.empty() || estimate.format == Format::gguf;
    if (TRY(is_draft_model(checkpoint, source, may_own_the_config))) {
        TRY(add_what_running_takes(estimate, kept, source, companion.folder, request, Standing::draft));
        estimate.companions.back().runs = true;
        return true;
    }
    if (checkpoint.format == Format::gguf || TRY(is_adapter(checkpoint, source))) return false;
    if (request.needs_a_cache_rule()) {
        estimate.warnings.push_back(
            {"no_draft_cache",
             first + " has no config.json of its own, so it is taken for an adapter and gets no cache"});
    }
    return is_conventional_name(checkpoint.shards.front().path);
}

// Gives whether any of them runs by itself.
Result<bool> add_companions(Estimate& estimate, Source& model_source, const EstimateRequest& request) {
    bool has_a_model = false;
    for (const Companion& companion : request.companions) {
        Subfolder beside(model_source, companion.source ? "" : companion.folder);
        Source& source = companion.source ? *companion.source : beside;
        has_a_model |= TRY(beside.seen_from_parent(add_companion(estimate, source, companion, request)));
    }
    return has_a_model;
}

// The base may be given with --with. It then has the cache, unless only the adapter's folder describes it.
Result<void> add_around_adapter(Estimate& estimate, const Checkpoint& adapter, Source& source,
                                const EstimateRequest& request) {
    const bool has_its_base = TRY(add_companions(estimate, source, request));
    if (!has_its_base) add_warning(estimate, doubt_of_lone_adapter(adapter, source));
    if (request.cache && estimate.running.empty())
        estimate.running.push_back({"", estimate.model, config_or_params(adapter, source)});
    return {};
}

Result<Estimate> estimate_checkpoint(Source& source, const EstimateRequest& request) {
    Estimate estimate;
    estimate.model = std::make_shared<Model>(
        TRY(read_checkpoint(source, {.file = request.file, .variant = request.variant}, request.depth)));
    const Model& model = *estimate.model;
    const Checkpoint& checkpoint = model.checkpoint();
    estimate.format = checkpoint.format;
    estimate.revision = source.revision();
    estimate.architecture = checkpoint.architecture.value_or("");
    TRY(add_weights(estimate, checkpoint, ""));
    add_warning(estimate, warn_of_bare_blocks(model));
    // The two threads fill in different fields. The second has time left to number the layers, for later.
    const bool is_large = checkpoint.index && checkpoint.index->tensor_count() >= tensors_worth_a_thread;
    auto tensors = start_async(is_large, [&] {
        add_tensors(estimate, checkpoint);
        if (is_large) std::ignore = model.layer_numbers();
    });
    TRY(add_banks(estimate, model, source, request));
    tensors.get();

    if (TRY(is_adapter(checkpoint, source))) {
        TRY(add_around_adapter(estimate, checkpoint, source, request));
    } else {
        TRY(add_what_running_takes(estimate, estimate.model, source, "", request, Standing::model));
        std::ignore = TRY(add_companions(estimate, source, request));
    }
    // Where one file was named, what lies around it is no surprise.
    if (request.file.empty() || checkpoint.index) {
        std::vector<std::string_view> counted;
        counted.reserve(estimate.files.size());
        for (const ModelFile& file : estimate.files) counted.emplace_back(file.path);
        add_warning(estimate, warn_of_files_left_out(source, counted));
    }
    return estimate;
}

Result<Estimate> estimate_in_its_folder(Source& source, EstimateRequest request) {
    const std::string folder = request.file.empty() ? TRY(model_folder_in(source)) : "";
    Subfolder own(source, folder);
    for (Companion& companion : request.companions) {
        // Only here can it be told whether a name in the model's folder is a file's or a folder's.
        const std::string path = path_in(companion.folder, companion.file);
        if (!companion.source && TRY(own.stat(path)).kind == Entry::Kind::folder) companion = {.folder = path};
    }
    Estimate estimate = TRY(own.seen_from_parent(estimate_checkpoint(own, request)));
    estimate.folder = folder;
    return estimate;
}

}  // namespace

Result<Estimate> estimate_model(Source& source, const EstimateRequest& request) {
    try {
        if (!request.is_table) return estimate_in_its_folder(source, request);
        if (request.file.empty()) return refuse(Code::not_a_file, source.name(), "expected a table, found a folder");
        return estimate_table(*TRY(source.open(request.file)), request);
    } catch (const std::bad_alloc&) {
        return out_of_memory();
    }
}

Result<Estimate> estimate_table(File& file, const EstimateRequest& request) {
    if (!request.companions.empty() || !request.variant.empty() || request.bank_format)
        return refuse(Code::unsupported, file.path(), "a table takes no companion, variant or bank format");
    if (request.needs_a_cache_rule()) return refuse_unproven(file.path(), "a table says nothing of a cache");
    Banks banks = TRY(size_table_banks(TRY(read_layer_table(file)), request.layout));
    return Estimate{.format = Format::table, .banks_status = BanksStatus::sized, .banks = std::move(banks)};
}

std::string_view name_of(BanksStatus status) {
    return std::array{"sized", "dense", "unsized"}.at(std::to_underlying(status));
}

std::string_view name_of(Format format) {
    return std::to_array<std::string_view>({"safetensors", "gguf", "table"}).at(std::to_underlying(format));
}

}  // namespace loadproof
