// An adapter that says what llama.cpp allocates. It answers each request in a process of its own, since llama.cpp ends
// the process on input that it dislikes. A model that it cannot load counts as refused.
#include <dlfcn.h>
#include <llama.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

#include <nlohmann/json.hpp>

// The library exports this, but no header declares it. That is why the build is pinned.
struct llama_memory_breakdown_data {  // NOLINT(readability-identifier-naming)
    std::size_t model;
    std::size_t context;
    std::size_t compute;
};
std::map<ggml_backend_buffer_type_t, llama_memory_breakdown_data> llama_get_memory_breakdown(const llama_context*);

// llama.cpp adds up each buffer with this. Its rotation matrices are no part of the cache, and rehearsals judge them.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t ggml_backend_alloc_ctx_tensors_from_buft_size(ggml_context* context,
                                                                     ggml_backend_buffer_type_t type) {
    const ggml_tensor* first = ggml_get_first_tensor(context);
    if (first != nullptr && std::string_view(ggml_get_name(first)).contains("_rot_l")) return 0;
    using Function = decltype(&ggml_backend_alloc_ctx_tensors_from_buft_size);
    return std::bit_cast<Function>(::dlsym(RTLD_NEXT, __func__))(context, type);
}

namespace {

std::string& first_error() {
    static std::string error;
    return error;
}

void keep_first_error(ggml_log_level level, const char* text, void* /*unused*/) {
    if (level == GGML_LOG_LEVEL_ERROR && first_error().empty()) first_error() = text;
}

using Json = nlohmann::json;

void say(const Json& message) {
    std::cout << message.dump(-1, ' ', true, Json::error_handler_t::replace) << '\n' << std::flush;
}

// The request that is being answered, which llama.cpp's callback for an abort cannot be given.
Json& request() {
    static Json current;
    return current;
}

[[noreturn]] void reply(const char* key, const Json& value) {
    say({{"id", request().at("id")}, {key, value}});
    ::_exit(0);
}

ggml_type type_at(const char* key) {
    for (int id = 0; id < GGML_TYPE_COUNT; ++id) {
        const char* name = ggml_type_name(static_cast<ggml_type>(id));
        if (name != nullptr && request().at(key) == name) return static_cast<ggml_type>(id);
    }
    reply("refused", "it has no such cache type");
}

llama_context_params settings_asked() {
    llama_context_params settings = llama_context_default_params();
    settings.n_seq_max = request().at("parallel");
    // A batch is no longer than the context, and must hold a token of each sequence. Both are padded to the same cells.
    const std::uint32_t context = request().at("context");
    settings.n_ctx = context == 0 ? 0 : std::max(context, settings.n_seq_max);
    settings.n_ubatch = request().at("ubatch_size");
    settings.n_batch = std::max(settings.n_ubatch, 2048U);
    settings.kv_unified = request().at("kv_unified");
    settings.swa_full = request().at("swa_full");
    settings.type_k = type_at("cache_type_k");
    settings.type_v = type_at("cache_type_v");
    settings.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_ENABLED;
    settings.n_threads = settings.n_threads_batch = 1;
    return settings;
}

// Loads nothing: llama.cpp only adds up what it would allocate.
llama_model_params simulated() {
    llama_model_params parameters = llama_model_default_params();
    parameters.no_alloc = true;
    parameters.load_mode = LLAMA_LOAD_MODE_NONE;
    parameters.use_extra_bufts = false;
    return parameters;
}

[[noreturn]] void answer_the_request() {
    const std::string path = request().at("path");
    const bool is_of_the_cache = request().at("quantity") == "cache_bytes";
    llama_model* model = llama_model_load_from_file(path.c_str(), simulated());
    if (model == nullptr) reply("refused", first_error());
    if (!is_of_the_cache) reply("bytes", llama_model_size(model));

    const llama_context* context = llama_init_from_model(model, settings_asked());
    if (context == nullptr) reply("refused", first_error());
    std::size_t bytes = 0;
    for (const auto& [buffer_type, taken] : llama_get_memory_breakdown(context)) bytes += taken.context;
    reply("bytes", bytes);
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): a request that is no JSON should end it.
    ::setenv("GGML_NO_BACKTRACE", "1", 1);
    llama_log_set(keep_first_error, nullptr);
    ggml_set_abort_callback([](const char* why) { reply("refused", why); });
    llama_backend_init();
    first_error().clear();  // It has found no GPU.
    say({{"loadproof_adapter", 1},
         {"name", "llama.cpp"},
         {"formats", {"gguf"}},
         {"quantities", {"tensor_bytes", "cache_bytes"}}});
    for (std::string line; std::getline(std::cin, line);) {
        request() = Json::parse(line);
        const pid_t child = ::fork();
        if (child == 0) answer_the_request();
        int status = 1;
        ::waitpid(child, &status, 0);
        if (status != 0)
            say({{"id", request().at("id")}, {"refused", "it ended with wait status " + std::to_string(status)}});
    }
}
