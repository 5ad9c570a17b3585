// A made-up vocabulary that can spell any text: three special tokens, one for each byte and letter, and then words.
#include <array>

#include <fmt/core.h>

#include "render/whole/whole.hpp"

namespace loadproof::cases {
namespace {

constexpr auto special_tokens = std::to_array<std::string_view>({"<unk>", "<s>", "</s>"});

constexpr std::uint64_t first_letter = special_tokens.size() + 256;

std::string token_numbered(std::uint64_t number) {
    if (number < special_tokens.size()) return std::string(special_tokens.at(number));
    if (number < first_letter) return fmt::format("<0x{:02X}>", number - special_tokens.size());
    if (number < smallest_tokenizer) return {static_cast<char>('a' + (number - first_letter))};
    return fmt::format("w{}", number);
}

// By llama.cpp's numbers.
std::uint64_t type_of_token(std::uint64_t number) {
    enum : std::uint8_t { normal = 1, unknown = 2, control = 3, byte = 6 };
    if (number < special_tokens.size()) return number == 0 ? unknown : control;
    return number < first_letter ? byte : normal;
}

}  // namespace

void write_tokenizer_keys(GgufWriter& writer, std::uint64_t vocabulary) {
    std::vector<std::string> tokens;
    std::vector<std::uint64_t> types;
    for (std::uint64_t number = 0; number < vocabulary; ++number) {
        tokens.push_back(token_numbered(number));
        types.push_back(type_of_token(number));
    }
    writer.text("tokenizer.ggml.model", "llama");
    writer.texts("tokenizer.ggml.tokens", tokens);
    writer.numbers("tokenizer.ggml.scores", GgufWriter::f32, std::vector<std::uint64_t>(vocabulary));
    writer.numbers("tokenizer.ggml.token_type", GgufWriter::i32, types);
    writer.count("tokenizer.ggml.unknown_token_id", 0);
    writer.count("tokenizer.ggml.bos_token_id", 1);
    writer.count("tokenizer.ggml.eos_token_id", 2);
}

void add_tokenizer_files(Image& image, std::uint64_t vocabulary) {
    std::string entries;
    for (std::uint64_t number = 0; number < vocabulary; ++number)
        entries += fmt::format(R"({}"{}": {})", number == 0 ? "" : ", ", token_numbered(number), number);
    image.add(
        "tokenizer.json",
        Node::with_text(fmt::format(
            R"({{"version": "1.0", "added_tokens": [], "decoder": {{"type": "ByteFallback"}}, "model": {{"type": "BPE", )"
            R"("unk_token": "<unk>", "byte_fallback": true, "merges": [], "vocab": {{{}}}}}}})",
            entries)));
    image.add(
        "tokenizer_config.json",
        Node::with_text(
            R"({"tokenizer_class": "PreTrainedTokenizerFast", "unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"})"));
}

}  // namespace loadproof::cases
