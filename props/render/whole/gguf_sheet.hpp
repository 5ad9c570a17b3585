// Where the parts of a whole GGUF write their tensors.
#pragma once

#include "render/json_text.hpp"
#include "render/whole/whole.hpp"

namespace loadproof::cases {

struct GgufSheet {
    using Shape = std::vector<std::uint64_t>;

    std::vector<GgufTensor>* tensors;
    const Decoder* decoder;
    const Anatomy* anatomy;
    Widths widths;
    std::string prefix;  // Of the block that is being written.

    // Norms, biases and the like are always kept in full precision.
    void exact(std::string_view name, Shape shape) const {
        tensors->push_back(gguf_tensor(joined(prefix, name), "F32", std::move(shape)));
    }

    void matrix(std::string_view name, Shape shape) const {
        const std::vector<std::string>& types = decoder->weight_types;
        const std::string_view type = types.empty() ? std::string_view("F16") : types[tensors->size() % types.size()];
        const bool suits = shape.front() % ggml_type_named(type).block_elements == 0;
        tensors->push_back(gguf_tensor(joined(prefix, name, ".weight"), suits ? type : "F16", std::move(shape)));
    }

    void linear(std::string_view name, std::uint64_t from, std::uint64_t to, bool has_a_bias = false) const {
        matrix(name, {from, to});
        if (has_a_bias) exact(joined(name, ".bias"), {to});
    }

    void norm(std::string_view name, Shape shape) const { exact(joined(name, ".weight"), std::move(shape)); }

    [[nodiscard]] bool is(std::string_view architecture) const { return decoder->architecture == architecture; }
};

void add_recurrent_mixer(const GgufSheet& sheet);

}  // namespace loadproof::cases
