#include "rehearse/surroundings.hpp"

#include "core/text.hpp"

namespace loadproof::rehearse {
namespace {

std::string variable_named(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

std::filesystem::path our_home(const std::filesystem::path& scratch) {
    const std::filesystem::path caches = variable_named("XDG_CACHE_HOME");
    const std::filesystem::path home = variable_named("HOME");
    if (caches.is_absolute()) return caches / "loadproof/rehearsals";
    return home.is_absolute() ? home / ".cache/loadproof/rehearsals" : scratch / "home";
}

}  // namespace

void keep_it_to_itself(subjects::Program& program) {
    for (const std::string_view name : split("DO_NOT_TRACK VLLM_NO_USAGE_STATS HF_HUB_DISABLE_TELEMETRY", ' '))
        insist_on(program, std::string(name), "1");
    insist_on(program, "RAY_USAGE_STATS_ENABLED", "0");
    insist_on(program, "VLLM_HOST_IP", "127.0.0.1");
    insist_on(program, "GLOO_SOCKET_IFNAME", "lo");
    for (const char* name : {"HF_HUB_OFFLINE", "VLLM_HAS_FLASHINFER_CUBIN"}) {
        if (variable_named(name).empty()) program.variables[name] = "1";
    }
}

void give_it_our_caches(subjects::Program& program, const std::filesystem::path& scratch) {
    constexpr std::string_view caches =
        "TRITON_CACHE_DIR TORCHINDUCTOR_CACHE_DIR TORCH_EXTENSIONS_DIR VLLM_CACHE_ROOT FLASHINFER_WORKSPACE_BASE "
        "TVM_FFI_CACHE_DIR DG_JIT_CACHE_DIR TILELANG_CACHE_DIR CUTE_DSL_CACHE_DIR CUPY_CACHE_DIR SGLANG_CACHE_DIR";
    const std::filesystem::path home = our_home(scratch);
    insist_on(program, "LOADPROOF_REHEARSAL_HOME", home);
    for (const std::string_view name : split(caches, ' '))
        insist_on(program, std::string(name), home / ".compiled" / lower_case(name));
    insist_on(program, "USE_PYTORCH_KERNEL_CACHE", "0");
    // Without bytecode, each of vLLM's processes spends half a minute on its imports.
    if (variable_named("PYTHONDONTWRITEBYTECODE").empty()) return;
    program.variables["PYTHONDONTWRITEBYTECODE"] = "";
    program.variables["PYTHONPYCACHEPREFIX"] = home / ".compiled/python";
}

void insist_on(subjects::Program& program, const std::string& variable, const std::string& value) {
    program.variables[variable] = value;
    std::erase_if(program.command, [&variable](const std::string& word) { return word.starts_with(variable + '='); });
}

}  // namespace loadproof::rehearse
