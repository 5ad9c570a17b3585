#include "checkpoint/checkpoint.hpp"

#include "checkpoint/components.hpp"
#include "checkpoint/file_names.hpp"
#include "checkpoint/readers.hpp"
#include "checkpoint/selection.hpp"
#include "checkpoint/whole_model.hpp"
#include "core/text.hpp"
#include "formats/module_list.hpp"
#include "io/subfolder.hpp"

namespace loadproof {
namespace {

// The files that the folder's config names; null where it names none, or the user has chosen.
Result<std::optional<Selection>> configured_files(Source& source, const Choice& choice,
                                                  const Result<std::optional<ModelConfig>>& config) {
    if (!choice.file.empty() || choice.wants_a_variant()) return std::nullopt;
    if (!config || !*config) return std::nullopt;
    return select_as_configured(source, **config);
}

Result<Checkpoint> read_one_model(Source& source, const Choice& choice, Depth depth) {
    Result<std::optional<ModelConfig>> config;
    if (choice.file.empty()) config = ModelConfig::read(source);
    std::optional<Selection> configured = TRY(configured_files(source, choice, config));
    const bool is_configured = configured.has_value();
    Result<Selection> selection = is_configured ? std::move(*configured) : select_files(source, choice);
    if (selection && selection->format == Format::gguf) return read_gguf_checkpoint(source, selection->paths, depth);
    if (!config && is_transient(config.error().code)) return Refused(config.error());  // It may name other files.

    Checkpoint checkpoint = TRY(read_safetensors_checkpoint(source, TRY(std::move(selection)), depth));
    checkpoint.config = choice.file.empty() ? std::move(config) : ModelConfig::read(source);
    if (!checkpoint.config && is_transient(checkpoint.config.error().code)) return Refused(checkpoint.config.error());

    // A file that the user or the config has named is the one that will be loaded.
    const bool is_named = is_configured || (!choice.file.empty() && !checkpoint.index);
    if (is_named || choice.wants_a_variant()) return checkpoint;
    if (auto doubt = TRY(doubt_of_preferred_weights(source, checkpoint))) checkpoint.warnings.push_back(*doubt);
    return checkpoint;
}

Result<Checkpoint> read_by_layout(Source& source, const Choice& choice, Depth depth) {
    const bool is_a_folder = choice.file.empty();
    if (choice.file == pipeline_index_name || (is_a_folder && TRY(is_pipeline(source))))
        return read_pipeline(source, choice.variant, depth);
    if (choice.file == module_list_name || (is_a_folder && TRY(source.has(module_list_name))))
        return read_modules(source, choice.variant, depth, read_one_model);
    return read_one_model(source, choice, depth);
}

}  // namespace

bool Choice::wants_a_variant() const { return !variant.empty() && !is_default(variant); }

void Checkpoint::add_component(std::string_view folder, Checkpoint component) {
    for (Shard& shard : component.shards) {
        shard.path = path_in(folder, shard.path);
        shards.push_back(std::move(shard));
    }
    for (const auto& [code, message] : component.warnings)
        warnings.push_back({code, fmt::format("{}: {}", folder, message)});
}

Result<Checkpoint> read_checkpoint(Source& source, const Choice& choice, Depth depth) {
    Checkpoint checkpoint = TRY(read_by_layout(source, choice, depth));
    if (const auto pointers = std::ranges::count(checkpoint.shards, true, &Shard::is_lfs_pointer); pointers > 0) {
        checkpoint.warnings.push_back(
            {"lfs_pointers", fmt::format("the weights are not all here: {} counted at the declared size",
                                         counted(static_cast<std::uint64_t>(pointers), "Git LFS pointer"))});
    }
    return checkpoint;
}

Result<Bytes> weight_bytes_of(const Checkpoint& checkpoint) {
    Bytes total;
    for (const Shard& shard : checkpoint.shards)
        total = TRY(exact(total + shard.bytes, shard.path, "the files together"));
    return total;
}

Bytes tensor_bytes_of(const Checkpoint& checkpoint) {
    Tally total;
    for (const Shard& shard : checkpoint.shards) {
        for (const Tensor& tensor : shard.tensors) total += tensor.bytes;
    }
    return total.bytes().value();
}

}  // namespace loadproof
