#include "rehearse/libraries.hpp"

#include <fcntl.h>

#include <fmt/core.h>

#include "ledger/protocol.hpp"

namespace loadproof::rehearse {
namespace {

void put_first(subjects::Program& program, const char* variable, const std::string& paths) {
    const char* before = std::getenv(variable);
    if (before == nullptr && std::string_view(variable) == "PATH") before = "/usr/local/bin:/usr/bin:/bin";
    program.variables[variable] = before == nullptr || *before == '\0' ? paths : paths + ':' + before;
    // A word such as that of `env NAME=VALUE` outranks the variable.
    const std::string assignment = fmt::format("{}=", variable);
    for (std::string& word : program.command) {
        if (word.starts_with(assignment)) word.insert(assignment.size(), word == assignment ? paths : paths + ':');
    }
}

}  // namespace

std::expected<Libraries, std::string> Libraries::find() {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path home = fs::read_symlink("/proc/self/exe", error).parent_path();
    for (const fs::path& folder : {home / "virtual-gpu", home / LOADPROOF_INSTALLED_VIRTUAL_GPU}) {
        if (!fs::exists(folder / "libcuda.so.1", error)) continue;
        Libraries found;
        found.folder_ = folder.lexically_normal();
        // The loader's lists have no way to quote these.
        if (found.folder_.find_first_of(" :;$") != std::string::npos) {
            found.opened_ = Descriptor(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
            found.folder_ = fmt::format("/proc/{}/fd/{}", ::getpid(), found.opened_.number());
        }
        return found;
    }
    return std::unexpected(
        "this loadproof has no virtual GPUs, since NVIDIA's headers could not be had when it was "
        "built; run scripts/install-cuda-headers, and build it again");
}

// A library that is loaded already is the one that a program gets by that name, whatever path it sets for itself.
void Libraries::stand_in_for_cuda(subjects::Program& program, const std::string& socket) const {
    preload(program, {"libloadproof_guard.so", "libloadproof_imports.so", "libcuda.so.1", "libcudart.so.13",
                      "libcudart.so.12", "libcublas.so.13", "libcublas.so.12", "libcublasLt.so.13", "libcublasLt.so.12",
                      "libnvrtc.so.13", "libnvrtc.so.12", "libcudnn.so.9", "libnccl.so.2", "libnvidia-ml.so.1"});
    put_first(program, "PYTHONPATH", folder_ + "/python");
    put_first(program, "LD_LIBRARY_PATH", folder_);
    put_first(program, "PATH", folder_ + "/bin");
    program.variables[ledger::virtual_socket_variable] = socket;
}

void Libraries::record_cuda(subjects::Program& program, const std::string& socket) const {
    preload(program, {"libloadproof_guard.so", "libloadproof_recorder.so"});
    program.variables[ledger::recording_socket_variable] = socket;
}

void Libraries::preload(subjects::Program& program, std::initializer_list<const char*> files) const {
    std::string paths;
    for (const char* file : files) paths += fmt::format("{}{}/{}", paths.empty() ? "" : ":", folder_, file);
    put_first(program, "LD_PRELOAD", paths);

    // AddressSanitizer refuses to start behind another library unless it is told this.
    put_first(program, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace loadproof::rehearse
