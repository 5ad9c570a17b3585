// Restates common_params_parse_ex and common_params_apply_system_config in common/arg.cpp.
#include "engines/llama_cpp/server/inherited.hpp"

#include "core/text.hpp"

namespace loadproof::llama_cpp {
namespace {

enum class Kind : std::uint8_t {
    value,      // A flag takes its place.
    adds,       // A flag only adds to it.
    turns_on,   // A switch, which is off by default.
    turns_off,  // One that is on by default, and has a twin that starts with "no".
    on_or_off,  // Every command has its flag, but the server first parses it, and stops at any other word.
    removed     // The server stops at it.
};

struct Setting {
    std::string_view variable;  // What follows LLAMA_ARG_, if it has one.
    std::string_view flags;     // Without their dashes, as config.ini has them.
    Kind kind = Kind::value;
};

// From common/arg.cpp. Those that every printed command spells out, such as the context, are left out.
constexpr auto inheritable = std::to_array<Setting>({
    {"SWA_FULL", "swa-full", Kind::turns_on},
    {"KV_UNIFIED_PER_SLOT", "kv-unified-per-slot"},
    {"KV_OFFLOAD", "kvo kv-offload nkvo no-kv-offload", Kind::turns_off},
    {"BACKEND_SAMPLING", "bs backend-sampling", Kind::turns_on},
    {"EMBEDDINGS", "embedding embeddings", Kind::turns_on},
    {"RERANKING", "rerank reranking", Kind::turns_on},
    {"POOLING", "pooling"},
    {"DEVICE", "dev device"},
    {"RPC", "rpc"},
    {"SPLIT_MODE", "sm split-mode"},
    {"TENSOR_SPLIT", "ts tensor-split"},
    {"MAIN_GPU", "mg main-gpu"},
    {"OVERRIDE_TENSOR", "ot override-tensor", Kind::adds},
    {"CPU_MOE", "cmoe cpu-moe", Kind::turns_on},
    {"N_CPU_MOE", "ncmoe n-cpu-moe", Kind::adds},
    {"N_CPU_FFN", "ncffn n-cpu-ffn", Kind::adds},
    {"MOE_CACHE_MIB", "moe-cache-mib"},
    {"", "op-offload no-op-offload", Kind::turns_off},
    {"LOAD_MODE", "lm load-mode"},
    {"LAZY_MODE", "lzm lazy-mode"},
    {"NO_HOST", "no-host", Kind::turns_on},
    {"MMPROJ", "mm mmproj"},
    {"MMPROJ_URL", "mmu mmproj-url"},
    {"MMPROJ_OFFLOAD", "mmproj-offload no-mmproj-offload", Kind::turns_off},
    {"HF_REPO", "hf hfr hf-repo"},
    {"MODEL_URL", "mu model-url"},
    {"DOCKER_REPO", "dr docker-repo"},
    {"SHARD", "ple shard", Kind::adds},
    {"", "override-kv", Kind::adds},
    {"", "lora lora-scaled control-vector control-vector-scaled", Kind::adds},
    {"SPEC_TYPE", "spec-type", Kind::adds},
    {"", "spec-default", Kind::turns_on},
    {"SPEC_DRAFT_MODEL", "md model-draft spec-draft-model"},
    {"SPEC_DRAFT_HF_REPO", "hfd hfrd hf-repo-draft spec-draft-hf"},
    {"SPEC_DRAFT_CACHE_TYPE_K", "ctkd cache-type-k-draft spec-draft-type-k"},
    {"SPEC_DRAFT_CACHE_TYPE_V", "ctvd cache-type-v-draft spec-draft-type-v"},
    {"SPEC_DRAFT_N_UBATCH", "spec-draft-n-ubatch"},
    {"SPEC_DRAFT_CPU_MOE", "cmoed cpu-moe-draft spec-draft-cpu-moe", Kind::turns_on},
    {"SPEC_DRAFT_N_CPU_MOE", "ncmoed n-cpu-moe-draft spec-draft-n-cpu-moe spec-draft-ncmoe", Kind::adds},
    {"DRAFT_MAX", "draft draft-n draft-max", Kind::removed},
    {"DRAFT_MIN", "draft-min draft-n-min", Kind::removed},
    {"", "spec-ngram-size-n spec-ngram-size-m spec-ngram-min-hits", Kind::removed},
    {"FLASH_ATTN", "fa flash-attn", Kind::on_or_off},
    {"", "otd override-tensor-draft spec-draft-override-tensor", Kind::adds},
});

// These are read where they are used, and have no flag.
constexpr std::string_view other_variables =
    "GGML_CUDA_DEVICES GGML_CUDA_CUBLAS_COMPUTE_TYPE GGML_CUDA_DISABLE_FUSION GGML_CUDA_ENABLE_UNIFIED_MEMORY "
    "GGML_CUDA_GRAPH_OPT GGML_CUDA_MMQ_PREC GGML_CUDA_REGISTER_HOST GGML_OP_OFFLOAD_MIN_BATCH LLAMA_KV_ROWS_DISABLE";

constexpr std::string_view prefix = "LLAMA_ARG_";

// `name` is a variable's, or a key of config.ini, which may be either that or a flag.
bool is_in_force(std::string_view name, std::string_view value, std::span<const std::string> command) {
    const auto is_named = [name](const Setting& setting) {
        const bool is_a_variable = name.starts_with(prefix) && !setting.variable.empty();
        const std::string_view rest = is_a_variable ? name.substr(prefix.size()) : "";
        return has_word(setting.flags, name) ||
               (is_a_variable && (rest == setting.variable || rest == fmt::format("NO_{}", setting.variable)));
    };
    const auto* setting = std::ranges::find_if(inheritable, is_named);
    if (setting == inheritable.end()) return false;

    const bool is_overridden = std::ranges::any_of(command, [setting](std::string_view word) {
        return word.starts_with('-') && has_word(setting->flags, word.substr(word.starts_with("--") ? 2 : 1));
    });
    const bool is_negated = name.starts_with('n') || name.contains("_NO_");
    switch (setting->kind) {
        case Kind::value: return !is_overridden;
        case Kind::adds: return !has_word("0 none", value);
        case Kind::turns_on: return !is_overridden && !has_word("0 false off disabled", value);
        case Kind::on_or_off: return !has_word("on off auto enabled disabled true false 1 0 -1", value);
        case Kind::removed: return true;
        case Kind::turns_off: return is_negated || !has_word("1 true on enabled", value);
    }
    std::unreachable();
}

// common_params_apply_system_config
std::vector<std::string> config_files(const Variables& variables) {
    std::vector<std::string> paths{"/etc/llama.cpp/config.ini"};
    const auto stated = variables.find("XDG_CONFIG_HOME");
    const auto home = variables.find("HOME");
    if (stated != variables.end() && !stated->second.empty()) {
        paths.push_back(stated->second + "/llama.cpp/config.ini");
    } else if (home != variables.end()) {
        paths.push_back(home->second + "/.config/llama.cpp/config.ini");
    }
    return paths;
}

// Only the keys before any section, and those of [*] and [default], are for every launch.
void add_keys_in_force(std::vector<std::string>& found, const std::string& path, std::string text,
                       std::span<const std::string> command) {
    std::ranges::replace(text, '\r', '\n');
    bool applies = true;
    for (const std::string_view whole_line : split(text, '\n')) {
        const std::string_view line = trimmed(whole_line.substr(0, whole_line.find_first_of(";#")));
        if (line.empty()) continue;
        if (line.starts_with('[') && line.ends_with(']')) {
            applies = has_word("* default", trimmed(line.substr(1, line.size() - 2)));
            continue;
        }
        const std::string_view key = trimmed(line.substr(0, line.find('=')));
        const bool is_a_key =
            line.contains('=') && !key.empty() &&
            lower_case(key).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") == std::string::npos;
        if (!is_a_key) return found.push_back(path + ", which it cannot parse");
        if (applies && is_in_force(key, trimmed(line.substr(line.find('=') + 1)), command))
            found.push_back(fmt::format("{} in {}", key, path));
    }
}

}  // namespace

std::vector<std::string> settings_left_in_force(const Inherited& inherited, std::span<const std::string> command) {
    std::vector<std::string> found;
    for (const auto& [name, value] : inherited.variables) {
        if (has_word(other_variables, name) || (name.starts_with(prefix) && is_in_force(name, value, command)))
            found.push_back(name);
    }
    for (const std::string& path : config_files(inherited.variables)) {
        const SystemText text = inherited.read_file(path);
        if (text) add_keys_in_force(found, path, *text, command);
        if (!text && text.error() != ENOENT && text.error() != ENOTDIR && text.error() != EACCES)
            found.push_back(path + ", which cannot be read");
    }
    return found;
}

}  // namespace loadproof::llama_cpp
