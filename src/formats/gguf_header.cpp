#include "formats/gguf_header.hpp"

#include <array>

#include "core/limits.hpp"
#include "core/name_table.hpp"
#include "core/text.hpp"

namespace loadproof {
namespace {

constexpr std::uint64_t longest_tensor_name = 63;
constexpr std::uint32_t most_dimensions = 4;
constexpr std::uint64_t smallest_key_entry = 13;
constexpr std::uint64_t smallest_tensor_entry = 24;

// Checks the magic and the version, which also shows the byte order.
Result<void> read_signature(BinaryReader& reader, std::vector<Warning>& warnings) {
    const std::string magic(TRY(reader.bytes(gguf_magic.size())));
    if (magic != gguf_magic) {
        return refuse(Code::malformed_header, reader.path(), "expected the magic \"GGUF\", found {}", excerpt(magic));
    }
    reader.set_byte_order(std::endian::little);
    auto version = TRY(reader.number<std::uint32_t>());
    if ((version & 0xFFFFU) == 0) {
        version = std::byteswap(version);
        reader.set_byte_order(std::endian::big);
        warnings.push_back({"big_endian", reader.path() + " is big-endian, and loads only on a big-endian machine"});
    }
    if (version == 2 || version == 3) return {};
    return refuse(Code::unsupported, reader.path(), "it is GGUF version {}; versions 2 and 3 can be sized", version);
}

Result<std::uint64_t> read_declared_count(BinaryReader& reader, std::string_view noun, std::uint64_t limit) {
    const auto count = TRY(reader.number<std::uint64_t>());
    if (count <= limit) return count;
    return refuse(Code::over_limit, reader.path(), "it declares {}, and the limit is {}", counted(count, noun),
                  grouped(limit));
}

Result<Bytes> alignment_in(const GgufMetadata& metadata, std::string_view path) {
    const GgufMetadata::Value* value = metadata.find("general.alignment");
    if (value == nullptr) return 32_B;
    const auto* alignment = std::get_if<std::uint64_t>(&value->content);
    if (value->type != GgufValueType::u32 || !std::has_single_bit(*alignment)) {
        return refuse(Code::malformed_header, path, "general.alignment must be a u32 that is a power of two");
    }
    return exact(Tally(*alignment), path, "the alignment");
}

// The offset is still from the start of the data.
Result<void> read_tensor(BinaryReader& reader, TensorListBuilder& tensors) {
    const std::string& path = reader.path();
    const auto name_length = TRY(reader.number<std::uint64_t>());
    if (name_length > longest_tensor_name) {
        return refuse(Code::malformed_header, path, "a tensor's name has {} bytes, and ggml allows {}",
                      grouped(name_length), longest_tensor_name);
    }
    std::string name(TRY(reader.bytes(name_length)));
    name.resize(std::min(name.size(), name.find('\0')));  // ggml keeps it as a C string.

    const auto rank = TRY(reader.number<std::uint32_t>());
    if (rank > most_dimensions) {
        return refuse(Code::malformed_header, path, "tensor {} has {} dimensions, and ggml allows {}", excerpt(name),
                      rank, most_dimensions);
    }
    std::array<std::uint64_t, most_dimensions> shape{1, 1, 1, 1};
    for (std::uint64_t& dimension : std::span(shape).first(rank)) dimension = TRY(reader.number<std::uint64_t>());
    const auto type_id = TRY(reader.number<std::uint32_t>());
    const auto offset = TRY(reader.number<std::uint64_t>());

    const ElementType* type = ggml_type(type_id);
    if (type == nullptr) {
        return refuse(Code::unknown_type, path, "tensor {} has type {}, which ggml does not have or has retired",
                      excerpt(name), type_id);
    }
    if (std::ranges::max(shape) > INT64_MAX) {
        return refuse(Code::malformed_header, path, "tensor {} has a negative dimension", excerpt(name));
    }
    if (!type->divides(shape[0])) {
        return refuse(Code::mismatch, path, "tensor {} has rows of {} elements, but {} comes in blocks of {}",
                      excerpt(name), shape[0], type->name, type->block_elements);
    }
    const auto bytes = (type->bytes_of(shape[0]) * shape[1] * shape[2] * shape[3]).bytes();
    if (!bytes) return refuse(Code::overflow, path, "tensor {} would be 2^53 bytes or more", excerpt(name));
    tensors.add({.name = name, .shape = shape, .type = type, .offset = offset, .bytes = *bytes});
    return {};
}

// Each offset must be the running total of the padded sizes, which rules out gaps, overlaps and reordering. Moves the
// offsets to the start of the file, and gives the end of the last tensor.
Result<Bytes> place_tensors(TensorList& tensors, Bytes data_start, Bytes alignment, std::string_view path) {
    NameTable names(tensors.size());
    Bytes end = data_start;
    for (Tensor& tensor : tensors) {
        if (!names.add(tensor.name).is_new) {
            return refuse(Code::malformed_header, path, "it lists tensor {} twice", excerpt(tensor.name));
        }
        const Bytes start = TRY(exact(round_up(end, alignment), path, "its tensors"));
        if (const Bytes expected = start.minus_or_zero(data_start); tensor.offset != expected.count()) {
            return refuse(Code::mismatch, path,
                          "tensor {} is at offset {}, but ggml's sizes for the tensors before it add up to {}; a fork "
                          "may size a type differently",
                          excerpt(tensor.name), tensor.offset, expected.count());
        }
        tensor.offset = start.count();
        end = TRY(exact(start + tensor.bytes, path, "its tensors"));
    }
    return end;
}

Result<void> check_layout(GgufHeader& header, const File& file, std::uint64_t header_end) {
    const std::string& path = file.path();
    const Bytes alignment = TRY(alignment_in(header.metadata, path));
    const Bytes data_start = round_up(Tally(header_end), alignment).bytes().value();  // Both are below 2^32.
    const Bytes end = TRY(place_tensors(header.tensors, data_start, alignment, path));

    if (file.size() < end && !header.tensors.empty()) {
        return refuse(Code::truncated, path, "its tensors need a file of {} bytes, but it has {}", grouped(end.count()),
                      grouped(file.size().count()));
    }
    if (file.size() < end) header.warnings.push_back({"no_padding", path + " ends before its header's padding"});
    if (file.size().minus_or_zero(end) >= alignment) {
        header.warnings.push_back({"trailing_bytes", path + " goes on after its last tensor; all of it is counted"});
    }
    if (std::ranges::any_of(header.tensors, [](const Tensor& tensor) { return tensor.bytes == 0_B; })) {
        header.warnings.push_back({"empty_tensor", path + " has a tensor with no elements, which some ggml rejects"});
    }
    return {};
}

}  // namespace

Result<GgufHeader> read_gguf_header(File& file, TensorListBuilder& tensors) {
    GgufHeader header;
    BinaryReader reader(file, limits::gguf_header_bytes);
    TRY(read_signature(reader, header.warnings));
    const std::uint64_t tensor_count = TRY(read_declared_count(reader, "tensor", limits::tensors));
    const std::uint64_t key_count = TRY(read_declared_count(reader, "key", limits::gguf_keys));

    TRY(reader.expect(key_count, smallest_key_entry));
    header.metadata = TRY(GgufMetadata::read(file, reader, key_count, header.warnings));

    TRY(reader.expect(tensor_count, smallest_tensor_entry));
    tensors.start_over();
    for (std::uint64_t i = 0; i < tensor_count; ++i) {
        TRY(read_tensor(reader, tensors));
        // A zeroed region reads as millions of nameless tensors: stop at the second.
        if (i > 0 && tensors.added()[i].name == tensors.added()[i - 1].name) break;
    }
    header.tensors = tensors.list();
    TRY(check_layout(header, file, reader.position()));
    return header;
}

}  // namespace loadproof
