#include "formats/gguf_metadata.hpp"

#include <array>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace loadproof {
namespace {

using enum GgufValueType;
using Content = GgufMetadata::Content;

// Longer strings are templates and licences, and longer lists are vocabularies.
constexpr std::uint64_t longest_kept_string = 256;
constexpr std::uint64_t longest_kept_list = limits::layers;

// What the kept keys and values may add up to, so that a header of a gigabyte cannot cost several.
constexpr std::uint64_t most_kept_bytes = std::uint64_t{16} << 20U;

std::uint64_t bytes_of(GgufValueType type) {
    constexpr auto widths = std::to_array<std::uint8_t>({1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8});
    return widths.at(std::to_underlying(type));
}

// For any type but an array.
bool is_integer(GgufValueType type) { return type != f32 && type != f64 && type != string; }

Result<GgufValueType> read_type(BinaryReader& reader, std::string_view key) {
    const auto id = TRY(reader.number<std::uint32_t>());
    if (id <= std::to_underlying(f64)) return static_cast<GgufValueType>(id);
    return refuse(Code::malformed_header, reader.path(), "key {} has the unknown value type {}", excerpt(key), id);
}

// Null for a negative number.
Result<std::optional<std::uint64_t>> read_count(BinaryReader& reader, GgufValueType type) {
    std::uint64_t bits = 0;
    switch (bytes_of(type)) {
        case 1: bits = TRY(reader.number<std::uint8_t>()); break;
        case 2: bits = TRY(reader.number<std::uint16_t>()); break;
        case 4: bits = TRY(reader.number<std::uint32_t>()); break;
        default: bits = TRY(reader.number<std::uint64_t>()); break;
    }
    const bool is_signed = type == i8 || type == i16 || type == i32 || type == i64;
    if (is_signed && (bits >> ((8 * bytes_of(type)) - 1)) != 0) return std::nullopt;
    return bits;
}

Result<Content> read_array(BinaryReader& reader, std::string_view key) {
    const GgufValueType type = TRY(read_type(reader, key));
    const auto length = TRY(reader.number<std::uint64_t>());
    if (type == array) return refuse(Code::malformed_header, reader.path(), "key {} nests arrays", excerpt(key));
    if (type == string) {
        if (length > limits::gguf_strings_in_array) {
            return refuse(Code::over_limit, reader.path(), "key {} declares {} strings, and the limit is {}",
                          excerpt(key), grouped(length), grouped(limits::gguf_strings_in_array));
        }
        TRY(reader.skip_strings(length));
        return Content();
    }
    if (!is_integer(type) || length > longest_kept_list || key.starts_with("tokenizer.")) {
        TRY(reader.skip(length, bytes_of(type)));
        return Content();
    }
    GgufMetadata::Counts counts;
    for (std::uint64_t i = 0; i < length; ++i) {
        if (const auto count = TRY(read_count(reader, type))) counts.push_back(*count);
    }
    return counts.size() == length ? Content(std::move(counts)) : Content();
}

Result<Content> read_content(BinaryReader& reader, GgufValueType type, std::string_view key) {
    if (type == array) return read_array(reader, key);
    if (is_integer(type)) {
        const auto count = TRY(read_count(reader, type));
        return count ? Content(*count) : Content();
    }
    const std::uint64_t length = type == string ? TRY(reader.number<std::uint64_t>()) : bytes_of(type);
    if (type == string && length <= longest_kept_string) return Content(std::string(TRY(reader.bytes(length))));
    TRY(reader.skip(length));
    return Content();
}

Result<std::string> read_key(BinaryReader& reader) {
    const auto length = TRY(reader.number<std::uint64_t>());
    if (length == 0) return refuse(Code::malformed_header, reader.path(), "a metadata key is empty");
    if (length > limits::gguf_key_bytes) {
        return refuse(Code::over_limit, reader.path(), "a metadata key claims {} bytes, and the limit is {}",
                      grouped(length), grouped(limits::gguf_key_bytes));
    }
    return std::string(TRY(reader.bytes(length)));
}

Result<bool> stored_alike(File& file, const GgufMetadata::Value& first, const GgufMetadata::Value& second) {
    const std::uint64_t length = first.end - first.start;
    if (length != second.end - second.start) return false;
    constexpr std::uint64_t step = 65'536;
    for (std::uint64_t done = 0; done < length; done += step) {
        std::string left(std::min(step, length - done), '\0');
        std::string right = left;
        TRY(file.read(first.start + done, left));
        TRY(file.read(second.start + done, right));
        if (left != right) return false;
    }
    return true;
}

}  // namespace

Result<GgufMetadata> GgufMetadata::read(File& file, BinaryReader& reader, std::uint64_t key_count,
                                        std::vector<Warning>& warnings) {
    GgufMetadata metadata(file.path());
    std::uint64_t kept_bytes = 0;
    std::vector<std::string> repeated;
    for (std::uint64_t i = 0; i < key_count; ++i) {
        const std::string key = TRY(read_key(reader));
        Value value{.start = reader.position()};
        value.type = TRY(read_type(reader, key));
        value.content = TRY(read_content(reader, value.type, key));
        value.end = reader.position();

        const auto* counts = std::get_if<Counts>(&value.content);
        kept_bytes += key.size() + (counts == nullptr ? 0 : counts->size() * sizeof(std::uint64_t));
        if (kept_bytes > most_kept_bytes) {
            return refuse(Code::over_limit, file.path(), "its keys and lists pass {} bytes", grouped(most_kept_bytes));
        }
        if (const Value* earlier = metadata.find(key)) {
            if (!TRY(stored_alike(file, *earlier, value))) {
                return refuse(Code::malformed_header, file.path(), "key {} has two different values", excerpt(key));
            }
            repeated.push_back(excerpt(key));
        }
        metadata.values_.try_emplace(key, std::move(value));
    }
    if (!repeated.empty()) {
        warnings.push_back({"repeated_key", fmt::format("{} repeats {} with the same value, which ggml rejects",
                                                        file.path(), listed(repeated))});
    }
    return metadata;
}

const GgufMetadata::Value* GgufMetadata::find(std::string_view key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : &found->second;
}

template <class T>
Result<std::optional<T>> GgufMetadata::typed(std::string_view key, std::string_view kind) const {
    const Value* value = find(key);
    if (value == nullptr) return std::nullopt;
    if (const T* content = std::get_if<T>(&value->content)) return *content;
    return refuse(Code::incomplete_metadata, path_, "key {} must be {}", excerpt(key), kind);
}

Result<std::optional<std::uint64_t>> GgufMetadata::count(std::string_view key) const {
    return typed<std::uint64_t>(key, "a whole number, zero or more");
}

Result<std::optional<std::string>> GgufMetadata::text(std::string_view key) const {
    return typed<std::string>(key, "a short string");
}

Result<std::optional<std::uint64_t>> GgufMetadata::count_for_layer(std::string_view key, std::uint64_t layer) const {
    const Value* value = find(key);
    const Counts* counts = value == nullptr ? nullptr : std::get_if<Counts>(&value->content);
    if (counts == nullptr) return count(key);
    if (layer < counts->size()) return (*counts)[layer];
    return refuse(Code::mismatch, path_, "key {} lists {}, but there is a block {}", excerpt(key),
                  counted(counts->size(), "layer"), layer);
}

}  // namespace loadproof
