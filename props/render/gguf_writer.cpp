#include "render/gguf_writer.hpp"

#include <bit>

#include "case/model_facts.hpp"

namespace loadproof::cases {
namespace {

unsigned width_of(GgufWriter::Type type) {
    if (type <= GgufWriter::i8 || type == GgufWriter::boolean) return 1;
    if (type <= GgufWriter::i16) return 2;
    return type <= GgufWriter::f32 ? 4 : 8;
}

std::uint64_t padded(std::uint64_t bytes, std::uint64_t alignment) {
    return (bytes + alignment - 1) / alignment * alignment;
}

}  // namespace

GgufTensor gguf_tensor(std::string name, std::string_view type, std::vector<std::uint64_t> shape) {
    Wide bytes = matrix_bytes(type, shape.front(), 1);
    for (const std::uint64_t dimension : std::span(shape).subspan(1)) bytes *= dimension;
    return {.name = std::move(name),
            .type_id = ggml_type_named(type).id,
            .shape = std::move(shape),
            .bytes = static_cast<std::uint64_t>(bytes)};
}

void GgufWriter::put(std::string& out, std::uint64_t value, unsigned bytes) const {
    const bool is_native = big_endian_ == (std::endian::native == std::endian::big);
    const auto ordered = std::bit_cast<std::array<char, sizeof value>>(is_native ? value : std::byteswap(value));
    out.append(&ordered.at(big_endian_ ? ordered.size() - bytes : 0), bytes);
}

void GgufWriter::put_string(std::string& out, std::string_view value) const {
    put(out, value.size(), 8);
    out += value;
}

void GgufWriter::start_entry(std::string_view key) {
    ++entry_count_;
    put_string(entries_, key);
}

void GgufWriter::raw(std::string_view key, std::initializer_list<std::uint32_t> words) {
    start_entry(key);
    for (const std::uint32_t word : words) put(entries_, word, 4);
}

void GgufWriter::number(std::string_view key, Type type, std::uint64_t bits) {
    raw(key, {type});
    put(entries_, bits, width_of(type));
}

void GgufWriter::text(std::string_view key, std::string_view value) {
    raw(key, {string});
    put_string(entries_, value);
}

void GgufWriter::numbers(std::string_view key, Type type, std::span<const std::uint64_t> values) {
    raw(key, {array, type});
    put(entries_, values.size(), 8);
    for (const std::uint64_t value : values) put(entries_, value, width_of(type));
}

void GgufWriter::add(const ListedKey& key) {
    const auto type = static_cast<Type>(key.type);
    if (key.type == KeyType::string) return text(key.name, key.text);
    if (key.values) return numbers(key.name, type, *key.values);
    if (key.type != KeyType::encoded) return number(key.name, type, key.value);
    start_entry(key.name);
    entries_ += key.text;
}

void GgufWriter::texts(std::string_view key, std::span<const std::string> values) {
    raw(key, {array, string});
    put(entries_, values.size(), 8);
    for (const std::string& value : values) put_string(entries_, value);
}

void GgufWriter::tokens(std::string_view key, std::uint64_t how_many) {
    raw(key, {array, string});
    put(entries_, how_many, 8);
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvw";
    for (std::uint64_t i = 0; i < how_many; ++i) put_string(entries_, letters.substr(i * 7 % (letters.size() + 1)));
}

GgufWriter::Written GgufWriter::finish(const Preamble& preamble, std::span<const GgufTensor> tensors,
                                       std::uint64_t alignment) const {
    Node file{.head = std::string(preamble.magic)};
    constexpr std::size_t usual_entry_bytes = 80;
    file.head.reserve(entries_.size() + (usual_entry_bytes * (tensors.size() + 1)));
    put(file.head, preamble.version, 4);
    put(file.head, preamble.tensor_count.value_or(tensors.size()), 8);
    put(file.head, entry_count_, 8);
    file.head += entries_;

    std::uint64_t data_end = 0;
    for (const GgufTensor& tensor : tensors) {
        const std::uint64_t offset = padded(data_end, alignment) + tensor.gap_before;
        put_string(file.head, tensor.name);
        put(file.head, tensor.shape.size(), 4);
        for (const std::uint64_t dimension : tensor.shape) put(file.head, dimension, 8);
        put(file.head, tensor.type_id, 4);
        put(file.head, offset, 8);
        if (tensor.pattern_key) file.stretches.push_back({offset, tensor.bytes, *tensor.pattern_key});
        data_end = offset + tensor.bytes;
    }
    const std::uint64_t data_start = padded(file.head.size(), alignment);
    for (Node::Stretch& stretch : file.stretches) stretch.offset += data_start;
    file.size = data_start + padded(data_end, alignment);

    const std::uint64_t content_end = tensors.empty() ? file.head.size() : data_start + data_end;
    return {.file = std::move(file), .content_end = content_end};
}

}  // namespace loadproof::cases
