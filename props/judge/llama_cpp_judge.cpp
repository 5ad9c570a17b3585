// Says what llama.cpp allocates. It reads one question a line, and answers each in a process of its own, since
// llama.cpp ends the process on input that it dislikes.
//
//   size PATH
//   cache CONTEXT PARALLEL BATCH UBATCH KV_UNIFIED SWA_FULL TYPE_K TYPE_V PATH
//
// The answer is "bytes N", "refused WHY" for settings that it rejects, or "failed WHY" for a model that it cannot
// build.

#include <llama.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>
#include <string>

#include "stand_in_model.hpp"

// The library exports this, but no header declares it. That is why the build is pinned.
struct llama_memory_breakdown_data {  // NOLINT(readability-identifier-naming)
    std::size_t model;
    std::size_t context;
    std::size_t compute;
};
std::map<ggml_backend_buffer_type_t, llama_memory_breakdown_data> llama_get_memory_breakdown(const llama_context*);

namespace {

std::string& first_error() {
    static std::string error;
    return error;
}

void keep_first_error(ggml_log_level level, const char* text, void* /*unused*/) {
    if (level == GGML_LOG_LEVEL_ERROR && first_error().empty()) first_error() = text;
}

[[noreturn]] void answer(const std::string& line) {
    std::cout << line.substr(0, line.find('\n')) << '\n' << std::flush;
    ::_exit(0);
}

llama_context_params read_settings(std::istream& question) {
    llama_context_params settings = llama_context_default_params();
    int type_k = 0;
    int type_v = 0;
    question >> settings.n_ctx >> settings.n_seq_max >> settings.n_batch >> settings.n_ubatch >> settings.kv_unified >>
        settings.swa_full >> type_k >> type_v;
    settings.type_k = static_cast<ggml_type>(type_k);
    settings.type_v = static_cast<ggml_type>(type_v);
    settings.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_ENABLED;
    settings.n_threads = settings.n_threads_batch = 1;
    return settings;
}

[[noreturn]] void think_about(const std::string& line) {
    std::istringstream question(line);
    std::string kind;
    question >> kind;
    const llama_context_params settings = kind == "cache" ? read_settings(question) : llama_context_params{};
    std::string path;
    std::getline(question >> std::ws, path);

    llama_model* model = kind == "cache" ? stand_in_for(path) : llama_model_load_from_file(path.c_str(), simulated());
    if (model == nullptr) answer("failed " + first_error());
    if (kind == "size") answer("bytes " + std::to_string(llama_model_size(model)));

    const llama_context* context = llama_init_from_model(model, settings);
    if (context == nullptr) answer("refused " + first_error());
    std::size_t bytes = 0;
    for (const auto& [buffer_type, taken] : llama_get_memory_breakdown(context)) bytes += taken.context;
    answer("bytes " + std::to_string(bytes));
}

}  // namespace

int main() {
    ::setenv("GGML_NO_BACKTRACE", "1", 1);
    llama_log_set(keep_first_error, nullptr);
    ggml_set_abort_callback([](const char* why) { answer(std::string("failed ") + why); });
    llama_backend_init();
    for (std::string line; std::getline(std::cin, line);) {
        const pid_t thinker = ::fork();
        if (thinker == 0) think_about(line);
        int status = 1;
        ::waitpid(thinker, &status, 0);
        if (status != 0) std::cout << "failed with wait status " << status << '\n' << std::flush;
    }
}
