// Reads a GGUF that has only keys, and prints the name and shape of each tensor that llama.cpp would ask of it.
#include <gguf.h>
#include <llama.h>

#include <iostream>
#include <span>
#include <string>
#include <vector>

// The library exports this for its own tests, and no installed header declares it.
const std::vector<std::pair<std::string, ggml_tensor*>>& llama_internal_get_tensor_map(const llama_model*);

namespace {

// Builds from before MTP drafts have no such field.
void ask_for_mtp_blocks(auto& parameters) {
    if constexpr (requires { parameters.load_mtp; }) parameters.load_mtp = true;
}

}  // namespace

int main(int argc, char** argv) {
    const std::span arguments(argv, static_cast<std::size_t>(argc));
    gguf_context* keys = argc == 2 ? gguf_init_from_file(arguments[1], {.no_alloc = true, .ctx = nullptr}) : nullptr;
    if (keys == nullptr) return 2;

    llama_model_params parameters = llama_model_default_params();
    parameters.no_alloc = true;
    ask_for_mtp_blocks(parameters);
    const auto leave_empty = [](ggml_tensor* /*tensor*/, void* /*unused*/) {};
    const llama_model* model = llama_model_init_from_user(keys, leave_empty, nullptr, parameters);
    if (model == nullptr) return 1;
    for (const auto& [name, tensor] : llama_internal_get_tensor_map(model)) {
        std::cout << name;
        for (const auto length : std::span(tensor->ne).first(static_cast<std::size_t>(ggml_n_dims(tensor))))
            std::cout << ' ' << length;
        std::cout << '\n';
    }
}
