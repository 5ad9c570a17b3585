/* The peer for GGUF: ggml's own reader, without the tensors' data. */

#include <gguf.h>
#include <stdio.h>

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    const struct gguf_context* header = gguf_init_from_file(argv[1], (struct gguf_init_params){.no_alloc = true});
    if (header == NULL) return 3;
    size_t bytes = 0;
    for (int64_t i = 0; i < gguf_get_n_tensors(header); ++i) bytes += gguf_get_tensor_size(header, i);
    printf("%zu\n", bytes);
    return 0;
}
