// A manifest lists a model's files as they are, where the other kinds of case describe them. It can hold any model, so
// its right answer does not follow by construction: the oracle has to read it, and may find that it cannot tell.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace loadproof::cases {

enum class Format : std::uint8_t { safetensors, gguf, table, machine };

// In the order of GGUF's own numbers. The last is none of GGUF's: its text is the value as stored, from its type on.
enum class KeyType : std::uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, string, array, u64, i64, f64, encoded };

struct ListedKey {
    std::string name;
    KeyType type = KeyType::u32;
    std::uint64_t value = 0;                           // A number's bits.
    std::optional<std::vector<std::uint64_t>> values;  // In its place, a list of that type.
    std::string text;

    bool operator==(const ListedKey&) const = default;
};

struct ListedTensor {
    std::string name;
    std::string type;
    std::vector<std::uint64_t> shape;

    bool operator==(const ListedTensor&) const = default;
};

struct ListedFile {
    // A plain file starts with its text. The next two start with the header that their keys and tensors make.
    enum class Kind : std::uint8_t { file, safetensors, gguf, folder, link, fifo, unreadable_file };

    std::string path;
    Kind kind{};
    std::optional<std::uint64_t> size;  // By default, just what it holds. The rest is zeros.
    std::uint64_t cut = 0;              // So many bytes are missing from its end.
    std::string target;                 // Of a link: a path from the manifest's root.
    std::string text;
    std::vector<ListedKey> keys;
    std::vector<ListedTensor> tensors;

    bool operator==(const ListedFile&) const = default;
};

struct Manifest {
    Format format{};
    std::string model;  // What MODEL is: a file or a folder. Empty for the root.
    std::vector<ListedFile> files;

    bool operator==(const Manifest&) const = default;
};

}  // namespace loadproof::cases
