#include "engines/llama_server/command.hpp"

#include <filesystem>

#include <fmt/ranges.h>

#include "io/subfolder.hpp"

namespace loadproof::llama_server {
namespace {

// A remote file has yet to be downloaded, and keeps its name when it is.
std::string path_for(const std::string& folder, const std::string& file) {
    const std::filesystem::path path(file);
    if (file.starts_with("hf:") || file.contains("://")) return path.filename();
    return path.is_absolute() ? file : path_in(folder, file);
}

}  // namespace

std::vector<std::string> command_for(const ServerPlan& plan, const ServedModels& served, const Launch& launch,
                                     const std::string& folder, const std::string& file) {
    const CacheSettings& cache = plan.settings.cache;
    const Placement& placement = plan.placement;
    std::vector<std::string> words{"llama-server"};
    const auto add = [&words](const char* flag, const auto& value) {
        words.insert(words.end(), {flag, fmt::to_string(value)});
    };
    add("-m", path_for(folder, file));
    add("-c", cache.context);
    add("-np", cache.parallel);
    words.emplace_back(cache.kv_unified ? "--kv-unified" : "--no-kv-unified");
    add("-ngl", placement.gpu_layers());
    if (placement.cpu_expert_layers > 0) add("--n-cpu-moe", placement.cpu_expert_layers);
    if (placement.layers_by_gpu.size() > 1 && placement.gpu_layers() > 0)
        add("-ts", fmt::join(placement.layers_by_gpu, ","));
    add("-fa", cache.flash_attention ? "on" : "off");
    add("-b", plan.settings.batch_size);
    add("-ub", cache.ubatch_size);
    add("-ctk", cache.key_type);
    add("-ctv", cache.value_type);
    if (cache.swa_full) words.emplace_back("--swa-full");
    if (served.drafts()) {
        add("--spec-type", served.mtp ? "draft-mtp" : "draft-simple");
        add("--spec-draft-n-max", launch.drafted_tokens);
    }
    if (served.draft) {
        add("-md", path_for(folder, served.draft_path));
        add("-ngld", "all");
        add("-devd", "CUDA0");
    }
    if (served.projector != nullptr) add("--mmproj", path_for(folder, served.projector_path));
    add("--fit", "off");
    return words;
}

}  // namespace loadproof::llama_server
