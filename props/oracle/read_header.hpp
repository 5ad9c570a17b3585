// The oracle's own reading of one file of weights.
#pragma once

#include <functional>

#include "case/traits.hpp"
#include "render/image.hpp"

namespace loadproof::cases {

struct Flaw {
    DamageKind kind{};  // The nearest of the damages that are generated.
    std::string what;
    bool has_one_refusal = true;  // Otherwise it is broken in a way that has more than one right code.
};

struct FileStart {
    std::uint64_t size = 0;
    std::function<std::string_view(std::uint64_t length)> first;  // At least so many bytes, unless only zeros are left.

    [[nodiscard]] static FileStart of(const Node& node);
};

// Where a GGUF has a string as a key's value, or in its list.
struct PlacedText {
    std::string key;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
};

struct HeaderReading {
    std::uint64_t header_bytes = 0;  // So many of the first bytes are no weights.
    std::optional<Flaw> flaw;
    bool is_unusual = false;  // Honest readers differ on it, so the rest says nothing.

    // The same file by its keys and tensors. Null where those cannot be told.
    std::optional<ListedFile> listed;
    std::vector<std::uint64_t> tensor_bytes;
    Traits traits;
    std::vector<PlacedText> texts;  // Up to any flaw, and without the vocabulary.
};

[[nodiscard]] bool is_an_lfs_pointer(const FileStart& file);
[[nodiscard]] std::uint64_t safetensors_header_bytes(const FileStart& file);  // As below, with no parsing.
[[nodiscard]] HeaderReading read_safetensors(const FileStart& file);
[[nodiscard]] HeaderReading read_gguf(const FileStart& file);

// How much of the text, from its start, has no control character but blanks. Weights have one in every few bytes.
[[nodiscard]] std::size_t length_of_text(std::string_view bytes);

}  // namespace loadproof::cases
