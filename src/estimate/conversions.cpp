#include "core/doubt.hpp"
#include "core/text.hpp"
#include "estimate/doubts.hpp"

namespace loadproof {
namespace {

std::uint32_t bytes_of_dtype(std::string_view torch_name) {
    if (torch_name.ends_with("float64")) return 8;
    if (torch_name.ends_with("float32")) return 4;
    return torch_name.ends_with("float16") ? 2 : 0;
}

// Whether most of the bytes are floats that are narrower than that, with no scales to show that they stay so.
bool is_mostly_narrower_than(std::uint32_t bytes, const Checkpoint& checkpoint) {
    std::uint64_t narrower = 0;
    std::uint64_t others = 0;
    for (const Shard& shard : checkpoint.shards) {
        for (const Tensor& tensor : shard.tensors) {
            const std::string_view type = tensor.type->name;
            const bool is_a_float = type.starts_with('F') || type == "BF16";
            (is_a_float && tensor.type->block_bytes < bytes ? narrower : others) += tensor.bytes.count();
        }
    }
    if (narrower <= others) return false;
    bool has_scales = false;
    checkpoint.for_each_tensor_name([&has_scales](std::string_view name) {
        has_scales =
            has_scales || name.contains("weight_scale") || name.contains("scale_weight") || name.contains("qscale");
    });
    return !has_scales;
}

// MLX marks each file that it writes, at the start of its header.
Result<bool> is_written_by_mlx(const Checkpoint& checkpoint, Source& source) {
    if (checkpoint.depth == Depth::sizes_only) return false;
    std::string start = TRY(read_start(*TRY(source.open(checkpoint.shards.front().path)), 256));
    std::erase(start, ' ');
    return start.contains(R"("format":"mlx")");
}

// Empty for files that any engine may load.
Result<std::string_view> engine_that_needs(const Checkpoint& checkpoint, Source& source) {
    if (const ModelConfig* config = checkpoint.usable_config()) {
        if (has_word("exl2 exl3", config->text("quantization_config/quant_method"))) return "ExLlama";
        if (config->has("quantization/bits") && config->has("quantization/group_size")) return "MLX";
    }
    bool has_a_trellis = false;
    checkpoint.for_each_tensor_name(
        [&has_a_trellis](std::string_view name) { has_a_trellis = has_a_trellis || name.ends_with(".trellis"); });
    if (has_a_trellis) return "ExLlama";
    return TRY(is_written_by_mlx(checkpoint, source)) ? "MLX" : "";
}

}  // namespace

std::optional<Warning> doubt_of_widening(const Checkpoint& checkpoint, const ModelConfig& config) {
    const auto doubt = [&config](std::string_view why) {
        return warning_of(
            Doubt::widened_at_load,
            fmt::format("{} {}, so the weights may take more once loaded than their files do", config.path(), why));
    };
    if (config.flag("quantization_config/dequantize") == true) return doubt("sets dequantize");
    if (config.flag("quantization_config/run_compressed") == false) return doubt("turns run_compressed off");
    if (config.has("quantization_config")) return std::nullopt;

    // transformers loads a model as its config's dtype, whatever the tensors are.
    const std::string dtype = config.has("dtype") ? config.text("dtype") : config.text("torch_dtype");
    if (!is_mostly_narrower_than(bytes_of_dtype(dtype), checkpoint)) return std::nullopt;
    return doubt(fmt::format("gives the dtype {}, which is wider than most of the tensors'", excerpt(dtype)));
}

Result<std::optional<Warning>> doubt_of_another_engine(const Checkpoint& checkpoint, Source& source) {
    const std::string_view engine = TRY(engine_that_needs(checkpoint, source));
    if (engine.empty()) return std::nullopt;
    return warning_of(Doubt::cache_of_another_engine,
                      fmt::format("these files are for {}, whose cache may be larger than llama.cpp's; "
                                  "--cache-bytes states it",
                                  engine));
}

}  // namespace loadproof
