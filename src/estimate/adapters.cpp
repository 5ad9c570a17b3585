#include <algorithm>
#include <map>

#include "checkpoint/file_names.hpp"
#include "core/doubt.hpp"
#include "core/text.hpp"
#include "estimate/doubts.hpp"
#include "io/subfolder.hpp"

namespace loadproof {
namespace {

constexpr std::string_view adapter_config_name = "adapter_config.json";

// PEFT also saves whole modules under its prefix. Only a model that was saved with its adapter has base layers.
bool is_an_adapters_tensor(const Tensor& tensor) {
    if (tensor.name.contains(".base_layer.")) return false;
    if (tensor.name.starts_with("base_model.") || tensor.name.ends_with(".alpha")) return true;
    return contains_any(tensor.name, "lora_ .lora. _lora. lokr_ hada_ ia3_ dora_scale .diff");
}

bool is_an_adapters_file(const Shard& shard) {
    if (stem_of(base_name_of(shard.path)) == "adapter_model") return true;
    return !shard.tensors.empty() && std::ranges::all_of(shard.tensors, is_an_adapters_tensor);
}

// Trainers save new heads and embeddings beside an adapter. Unread, only a file's name can show it to be more.
bool may_be_the_base(const Shard& shard, Depth depth) {
    const std::string_view name = base_name_of(shard.path);
    if (is_an_adapters_file(shard) || name.starts_with("adapter") || holds_only_a_models_ends(shard)) return false;
    return is_conventional_name(name) || is_consolidated_name(name) || depth == Depth::headers;
}

}  // namespace

bool holds_only_a_models_ends(const Shard& shard) {
    const auto is_at_an_end = [](const Tensor& tensor) {
        return contains_any(tensor.name, "head embed score classifier summary projector") &&
               !contains_any(tensor.name, "layer block");
    };
    return !shard.tensors.empty() && std::ranges::all_of(shard.tensors, is_at_an_end);
}

Result<bool> is_adapter(const Checkpoint& checkpoint, Source& source) {
    if (checkpoint.format == Format::gguf)
        return checkpoint.metadata.text("general.type").value_or(std::nullopt) == "adapter";
    if (checkpoint.index) return std::ranges::all_of(checkpoint.shards, is_an_adapters_file);

    // One module's weights are no base for another's adapter.
    std::map<std::string_view, bool> has_a_base;
    for (const Shard& shard : checkpoint.shards)
        has_a_base[folder_of(shard.path)] |= may_be_the_base(shard, checkpoint.depth);
    for (const Shard& shard : checkpoint.shards) {
        if (!has_a_base[folder_of(shard.path)] && is_an_adapters_file(shard)) return true;
    }
    if (checkpoint.is_pipeline || has_a_base[""]) return false;
    return source.has(adapter_config_name);
}

Warning doubt_of_lone_adapter(const Checkpoint& adapter, Source& source) {
    // The base's name is only a courtesy, so a config that cannot be read is passed over.
    const auto config = adapter.format == Format::gguf
                            ? std::nullopt
                            : ModelConfig::read(source, adapter_config_name).value_or(std::nullopt);
    const std::string base = config ? config->text("base_model_name_or_path") : "";
    return warning_of(
        Doubt::adapter_alone,
        fmt::format("{} is an adapter, and its base{} is not counted; name the base, and add this with --with",
                    adapter.shards.front().path, base.empty() ? "" : ' ' + excerpt(base)));
}

}  // namespace loadproof
