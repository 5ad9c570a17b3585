#include "checkpoint/file_names.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "checkpoint/numbered_names.hpp"
#include "core/text.hpp"

namespace loadproof {
namespace {

bool is_macos_twin(std::string_view name) { return name.starts_with("._"); }

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_training_state(std::string_view lower_name) {
    return contains_any(lower_name, "optimizer optim_states scheduler scaler rng_state random_states training_args");
}

// All that lies between the stem and the extension.
std::string dotted_part_of(std::string_view name) {
    std::string plain = without_numbers(name);
    plain.resize(std::min(plain.rfind('.'), plain.size()));
    return plain.substr(std::min(stem_of(name).size() + 1, plain.size()));
}

// The dot in "qwen2.5-7b.safetensors" is a version's, and the one in "model.8bit.safetensors" is not.
bool names_a_variant(std::string_view name) {
    if (is_index_name(name)) return name != stem_of(name) + ".safetensors.index.json";
    const std::string dotted = lower_case(dotted_part_of(name));
    const std::string_view last_step = std::string_view(dotted).substr(dotted.rfind('.') + 1);
    return !last_step.empty() && (!is_digit(last_step.front()) || last_step.ends_with("bit"));
}

}  // namespace

bool is_safetensors_name(std::string_view name) { return name.ends_with(".safetensors") && !is_macos_twin(name); }

bool is_gguf_name(std::string_view name) {
    constexpr std::string_view extension = ".gguf";
    return name.size() >= extension.size() && !is_macos_twin(name) &&
           equal_ignoring_case(name.substr(name.size() - extension.size()), extension);
}

bool is_index_name(std::string_view name) {
    return name.ends_with(".json") && name.contains(".safetensors.") && name.contains(".index.") &&
           !is_macos_twin(name);
}

std::optional<std::string_view> foreign_format_of(std::string_view name) {
    constexpr auto formats = std::to_array<std::pair<std::string_view, std::string_view>>({
        {".bin .pt .pth .ckpt .pkl .distcp", "PyTorch pickle"},
        {".onnx .onnx_data", "ONNX"},
        {".h5 .keras", "HDF5"},
        {".pb .tflite", "TensorFlow"},
        {".msgpack", "Flax"},
        {".npz", "NumPy"},
        {".nemo", "NeMo"},
        {".ot", "rust-bert"},
        {".pdparams", "Paddle"},
        {".engine", "TensorRT"},
        {".ggml", "GGML"},
        {".llamafile", "llamafile"},
    });
    const std::string lower = lower_case(name);
    if (is_macos_twin(name) || is_training_state(lower)) return std::nullopt;
    if (is_piece_of_a_gguf(name)) return "a piece of a GGUF";
    if (lower.ends_with(".bin.index.json")) return "PyTorch pickle";
    if (lower.ends_with(".onnx.data")) return "ONNX";

    const std::string_view extension = std::string_view(lower).substr(std::min(lower.rfind('.'), lower.size()));
    if (extension == ".safetensors" && !is_safetensors_name(name)) return "safetensors under a name in upper case";
    for (const auto& [extensions, format] : formats) {
        if (has_word(extensions, extension)) return format;
    }
    return std::nullopt;
}

bool is_weights_name(std::string_view name) {
    return is_safetensors_name(name) || is_gguf_name(name) || is_index_name(name) || foreign_format_of(name);
}

bool is_piece_of_a_gguf(std::string_view name) {
    const std::string lower = lower_case(name);
    return lower.contains(".gguf-split-") || (lower.contains(".gguf.part") && is_digit(lower.back()));
}

bool is_conventional_name(std::string_view name) {
    return name == single_file_name || name == "diffusion_pytorch_model.safetensors" || numbered_name(name);
}

bool is_consolidated_name(std::string_view name) { return stem_of(name) == "consolidated"; }

bool is_of_one_rank(std::string_view name) {
    // Each word is followed by the rank's number, or as in "model0-mp8" by how many there are.
    std::string words = '-' + lower_case(name);
    std::ranges::replace_if(words, [](char c) { return c == '_' || c == '.'; }, '-');
    std::ranges::replace_if(words, is_digit, '0');
    return contains_any(words, "rank0 rank-0 -tp0 -tp-0 -mp0 -mp-0 -pp0 -pp-0 -ep0 -ep-0");
}

std::string stem_of(std::string_view name) {
    const std::string plain = without_numbers(name);
    return plain.substr(0, plain.find('.', 1));
}

bool is_default(std::string_view variant) { return equal_ignoring_case(variant, default_variant); }

bool is_of_variant(std::string_view name, std::string_view variant) {
    if (is_default(variant)) return !names_a_variant(name);
    const std::string wanted = lower_case(variant);
    const std::string plain = lower_case(without_numbers(name));
    return plain.contains(fmt::format(".{}.", wanted)) || plain.ends_with(fmt::format("-{}.gguf", wanted));
}

bool are_rival_variants(std::string_view left, std::string_view right) {
    return stem_of(left) == stem_of(right) && dotted_part_of(left) != dotted_part_of(right);
}

std::vector<std::string> rival_variants(std::span<const std::string> safetensors_names) {
    std::map<std::string, std::set<std::string>> variants_by_stem;
    for (const std::string& name : safetensors_names) variants_by_stem[stem_of(name)].insert(dotted_part_of(name));
    for (const auto& [stem, variants] : variants_by_stem) {
        if (variants.size() > 1) return {variants.begin(), variants.end()};
    }
    return {};
}

}  // namespace loadproof
