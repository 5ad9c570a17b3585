#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "render/image.hpp"

namespace loadproof::cases {

struct GgufTensor {
    std::string name;
    std::uint32_t type_id = 0;
    std::vector<std::uint64_t> shape;
    std::uint64_t bytes = 0;
    std::optional<std::uint64_t> pattern_key;
    std::uint64_t gap_before = 0;  // Never valid.
};

[[nodiscard]] GgufTensor gguf_tensor(std::string name, std::string_view type, std::vector<std::uint64_t> shape);

// Writes one GGUF file, valid or not.
class GgufWriter {
public:
    enum Type : std::uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, string, array, u64, i64, f64 };

    struct Preamble {
        std::string_view magic = "GGUF";
        std::uint64_t version = 3;
        std::optional<std::uint64_t> tensor_count;  // In place of the true one.
    };

    struct Written {
        Node file;
        std::uint64_t content_end = 0;  // Of the last tensor or, with none, of the header: before the padding.
    };

    explicit GgufWriter(bool big_endian) : big_endian_(big_endian) {}

    void number(std::string_view key, Type type, std::uint64_t bits);
    void count(std::string_view key, std::uint64_t value) { number(key, value > UINT32_MAX ? u64 : u32, value); }
    void text(std::string_view key, std::string_view value);
    void numbers(std::string_view key, Type type, std::span<const std::uint64_t> values);
    void texts(std::string_view key, std::span<const std::string> values);
    void tokens(std::string_view key, std::uint64_t how_many);

    void add(const ListedKey& key);

    // A key whose value is just these 32-bit words, the first of them its type.
    void raw(std::string_view key, std::initializer_list<std::uint32_t> words);

    [[nodiscard]] Written finish(const Preamble& preamble, std::span<const GgufTensor> tensors,
                                 std::uint64_t alignment) const;

private:
    void start_entry(std::string_view key);
    void put(std::string& out, std::uint64_t value, unsigned bytes) const;
    void put_string(std::string& out, std::string_view value) const;

    bool big_endian_;
    std::string entries_;
    std::uint64_t entry_count_ = 0;
};

}  // namespace loadproof::cases
