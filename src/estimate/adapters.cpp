#include "estimate/adapters.hpp"

#include <algorithm>

#include "checkpoint/file_names.hpp"
#include "core/doubt.hpp"
#include "core/text.hpp"

namespace loadproof {
namespace {

constexpr std::string_view adapter_config_name = "adapter_config.json";

// PEFT also saves whole modules under its prefix. Only a model that was saved with its adapter has base layers.
bool is_an_adapters_tensor(const Tensor& tensor) {
    if (tensor.name.contains(".base_layer.")) return false;
    if (tensor.name.starts_with("base_model.") || tensor.name.ends_with(".alpha")) return true;
    return contains_any(tensor.name, "lora_ .lora. _lora. lokr_ hada_ ia3_ dora_scale .diff");
}

bool has_an_adapters_name(const Shard& shard) { return stem_of(shard.path).starts_with("adapter"); }

bool holds_only_an_adapter(const Shard& shard) {
    return !shard.tensors.empty() && std::ranges::all_of(shard.tensors, is_an_adapters_tensor);
}

}  // namespace

Result<bool> is_adapter(const Checkpoint& checkpoint, Source& source) {
    if (checkpoint.format == Format::gguf)
        return checkpoint.metadata.text("general.type").value_or(std::nullopt) == "adapter";
    if (checkpoint.is_pipeline) return false;

    const auto is_named_by_peft = [](const Shard& shard) { return stem_of(shard.path) == "adapter_model"; };
    const auto is_an_adapter = [&](const Shard& shard) {
        return is_named_by_peft(shard) || holds_only_an_adapter(shard);
    };
    if (std::ranges::all_of(checkpoint.shards, is_an_adapter)) return true;

    // Other files are an adapter's if its config lies beside them, and nothing shows them to be the base.
    const bool is_unread = checkpoint.depth == Depth::sizes_only;
    const auto may_be_the_base = [&](const Shard& shard) {
        if (has_an_adapters_name(shard)) return false;
        return is_conventional_name(shard.path) || is_consolidated_name(shard.path) || !is_unread;
    };
    if (checkpoint.index || std::ranges::any_of(checkpoint.shards, may_be_the_base)) return false;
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
