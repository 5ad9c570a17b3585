#include "rehearse/surroundings.hpp"

#include <unistd.h>

#include "core/text.hpp"

namespace loadproof::rehearse {
namespace {

std::string variable_named(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

std::filesystem::path make_our_caches(const std::filesystem::path& scratch) {
    std::filesystem::path users = variable_named("XDG_CACHE_HOME");
    if (!users.is_absolute()) users = std::filesystem::path(variable_named("HOME")) / ".cache";
    std::filesystem::path ours = users / "loadproof/rehearsals";
    std::error_code error;
    if (ours.is_absolute()) std::filesystem::create_directories(ours, error);
    if (ours.is_absolute() && ::access(ours.c_str(), W_OK) == 0) return ours;
    std::filesystem::create_directories(scratch / "caches");
    return scratch / "caches";
}

}  // namespace

void keep_it_to_itself(subjects::Program& program) {
    for (const std::string_view name : split("DO_NOT_TRACK VLLM_NO_USAGE_STATS HF_HUB_DISABLE_TELEMETRY", ' '))
        insist_on(program, std::string(name), "1");
    insist_on(program, "RAY_USAGE_STATS_ENABLED", "0");
    insist_on(program, "VLLM_HOST_IP", "127.0.0.1");
    insist_on(program, "GLOO_SOCKET_IFNAME", "lo");
    if (variable_named("HF_HUB_OFFLINE").empty()) program.variables["HF_HUB_OFFLINE"] = "1";
}

void give_it_our_caches(subjects::Program& program, const std::filesystem::path& scratch) {
    constexpr std::string_view caches =
        "TRITON_CACHE_DIR TORCHINDUCTOR_CACHE_DIR TORCH_EXTENSIONS_DIR VLLM_CACHE_ROOT FLASHINFER_WORKSPACE_BASE "
        "TVM_FFI_CACHE_DIR DG_JIT_CACHE_DIR TILELANG_CACHE_DIR CUTE_DSL_CACHE_DIR CUPY_CACHE_DIR SGLANG_CACHE_DIR "
        "HUMMING_CACHE_DIR";
    const std::filesystem::path ours = make_our_caches(scratch);
    for (const std::string_view name : split(caches, ' '))
        insist_on(program, std::string(name), ours / ".compiled" / lower_case(name));
    // The home gets links to the user's files, so it must not last: a careless removal would follow them.
    std::filesystem::create_directories(scratch / "rehearsal-home");
    std::filesystem::create_directory_symlink(ours, scratch / "rehearsal-home/.cache");
    insist_on(program, "LOADPROOF_REHEARSAL_HOME", scratch / "rehearsal-home");
    insist_on(program, "FLASHINFER_EXTRA_CUDAFLAGS", "-fdevice-syntax-only");
    insist_on(program, "FLASHINFER_NO_DOWNLOAD", "1");
    insist_on(program, "USE_PYTORCH_KERNEL_CACHE", "0");
    // Without bytecode, each of vLLM's processes spends half a minute on its imports.
    if (variable_named("PYTHONDONTWRITEBYTECODE").empty()) return;
    program.variables["PYTHONDONTWRITEBYTECODE"] = "";
    program.variables["PYTHONPYCACHEPREFIX"] = ours / ".compiled/python";
}

void insist_on(subjects::Program& program, const std::string& variable, const std::string& value) {
    program.variables[variable] = value;
    std::erase_if(program.command, [&variable](const std::string& word) { return word.starts_with(variable + '='); });
}

}  // namespace loadproof::rehearse
