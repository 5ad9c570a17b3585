#include "formats/safetensors_header.hpp"

#include "core/limits.hpp"
#include "core/name_table.hpp"
#include "core/text.hpp"
#include "formats/json.hpp"
#include "formats/plain_header.hpp"

namespace loadproof {
namespace {

constexpr std::uint64_t length_field_bytes = 8;

std::uint64_t declared_length(std::string_view start) {
    std::uint64_t length = 0;
    for (std::size_t i = std::min(length_field_bytes, start.size()); i-- > 0;)
        length = (length << 8U) | static_cast<unsigned char>(start[i]);
    return length;
}

Result<std::uint64_t> read_header_length(File& file) {
    const std::uint64_t size = file.size().count();
    if (file.size() < smallest_safetensors_file) {
        return refuse(Code::truncated, file.path(), "it has {}, too few for a safetensors header",
                      counted(size, "byte"));
    }
    const std::string start = TRY(read_start(file, length_field_bytes + 1));
    const std::uint64_t length = declared_length(start);

    if (!std::string_view("{ \t\r\n").contains(start.back())) {
        return refuse(Code::malformed_header, file.path(), "expected a safetensors header, but the file starts with {}",
                      excerpt(start));
    }
    if (length > limits::safetensors_header_bytes) {
        return refuse(Code::over_limit, file.path(), "its header claims {} bytes, and the limit is {}", grouped(length),
                      grouped(limits::safetensors_header_bytes));
    }
    if (length > size - length_field_bytes) {
        return refuse(Code::truncated, file.path(), "its header needs {} bytes, but the file has {}",
                      grouped(length + length_field_bytes), grouped(size));
    }
    return length;
}

Refused malformed_entry(std::string_view path, std::string_view name, std::string_view fault) {
    return refuse(Code::malformed_header, path, "tensor {} {}", excerpt(name), fault);
}

bool read_counts(JsonValue value, std::vector<std::uint64_t>& counts) {
    counts.clear();
    const auto array = as<JsonArray>(value);
    if (!array) return false;
    for (const JsonValue item : *array) {
        if (item.get(counts.emplace_back()) != simdjson::SUCCESS) return false;
    }
    return true;
}

// The entry views `shape`.
Result<HeaderEntry> entry_in(JsonValue json, std::string_view name, std::string_view path,
                             std::vector<std::uint64_t>& shape) {
    const auto fields = as<JsonObject>(json);
    if (!fields) return malformed_entry(path, name, "is " + described(json));

    HeaderEntry entry{.name = name};
    std::optional<std::string_view> dtype;
    bool has_shape = false;
    std::vector<std::uint64_t> offsets;
    const auto malformed_field = [&](std::string_view key) {
        return malformed_entry(path, name, fmt::format("has a malformed or repeated {}", key));
    };
    for (const auto [key, value] : *fields) {
        if (key == "dtype") {
            if (dtype) return malformed_field(key);
            dtype = as<std::string_view>(value);
            if (!dtype) return malformed_field(key);
        } else if (key == "shape") {
            if (has_shape || !read_counts(value, shape)) return malformed_field(key);
            has_shape = true;
        } else if (key == "data_offsets") {
            if (!offsets.empty() || !read_counts(value, offsets) || offsets.size() != 2) return malformed_field(key);
        }
    }
    if (!dtype || !has_shape || offsets.empty())
        return malformed_entry(path, name, "lacks its dtype, shape or data_offsets");
    entry.dtype = *dtype;
    entry.shape = shape;
    entry.start = offsets[0];
    entry.end = offsets[1];
    return entry;
}

// Checks each entry of one header, whichever way it was parsed.
class TensorCollector {
public:
    TensorCollector(std::string_view path, std::uint64_t data_start, NameTable& names, TensorListBuilder& tensors,
                    std::size_t most_entries)
        : path_(path), data_start_(data_start), names_(&names), tensors_(&tensors) {
        names = NameTable(most_entries);
        tensors.start_over();
    }

    [[gnu::flatten]] Result<void> add(const HeaderEntry& entry) {
        const auto& [name, dtype, shape, start, end] = entry;
        if (!names_->add(name).is_new) return refuse(Code::malformed_header, path_, "it lists {} twice", excerpt(name));
        if (type_ == nullptr || type_->name != dtype) type_ = safetensors_dtype(dtype);
        if (type_ == nullptr)
            return refuse(Code::unknown_type, path_, "tensor {} has the unknown dtype {}", excerpt(name),
                          excerpt(dtype));

        const auto elements = element_count(shape);
        const auto bytes = elements ? type_->bytes_of(*elements).bytes() : std::nullopt;
        if (!bytes || end >= Bytes::limit)
            return refuse(Code::overflow, path_, "tensor {} would reach 2^53 bytes or more", excerpt(name));
        if (!type_->divides(*elements)) return malformed_entry(path_, name, "ends inside a byte");
        if (start > end || end - start != bytes->count()) {
            return malformed_entry(path_, name,
                                   fmt::format("needs {} bytes by its shape, but has data_offsets [{}, {}]",
                                               grouped(bytes->count()), start, end));
        }
        tensors_->add({.name = name, .shape = shape, .type = type_, .offset = data_start_ + start, .bytes = *bytes});
        return {};
    }

private:
    std::string_view path_;
    std::uint64_t data_start_;
    NameTable* names_;
    TensorListBuilder* tensors_;
    const ElementType* type_ = nullptr;
};

Result<void> check_tiling(TensorList& tensors, const File& file, std::uint64_t data_start) {
    const auto extent = [](const Tensor& tensor) { return std::pair(tensor.offset, tensor.bytes); };
    if (!std::ranges::is_sorted(tensors, {}, extent)) std::ranges::sort(tensors, {}, extent);

    std::uint64_t end = data_start;
    for (const Tensor& tensor : tensors) {
        if (tensor.offset != end) {
            return refuse(Code::malformed_header, file.path(),
                          "tensor {} starts at data offset {}, but the tensors before it end at {}",
                          excerpt(tensor.name), tensor.offset - data_start, end - data_start);
        }
        end += tensor.bytes.count();
    }
    const std::uint64_t size = file.size().count();
    if (end == size) return {};
    return refuse(end > size ? Code::truncated : Code::malformed_header, file.path(),
                  "its tensors need a file of {} bytes, but it has {}", grouped(end), grouped(size));
}

}  // namespace

std::uint64_t safetensors_header_end(std::string_view start) {
    const std::uint64_t length = declared_length(start);
    return length <= limits::safetensors_header_bytes ? length_field_bytes + length : 0;
}

SafetensorsReader::SafetensorsReader() : parser_(std::make_shared<JsonParser>(Code::malformed_header)) {}

Result<TensorList> SafetensorsReader::read(File& file) {
    const std::uint64_t length = TRY(read_header_length(file));
    std::optional<TensorList> plain = TRY(read_if_plain(file, length));
    TensorList tensors = plain ? std::move(*plain) : TRY(read_as_json(file, length));
    TRY(check_tiling(tensors, file, length_field_bytes + length));
    return tensors;
}

Result<std::optional<TensorList>> SafetensorsReader::read_if_plain(File& file, std::uint64_t length) {
    if (length > (8_MiB).count()) return std::nullopt;  // The JSON parser guards against long junk.
    text_.resize(length);
    TRY(file.read(length_field_bytes, text_));

    PlainHeader header(text_);
    TensorCollector tensors(file.path(), length_field_bytes + length, names_, tensors_, header.most_entries());
    for (HeaderEntry entry; header.next(entry) && tensors.add(entry);) {
        if (header.is_finished()) return tensors_.list();
    }
    return std::nullopt;
}

Result<TensorList> SafetensorsReader::read_as_json(File& file, std::uint64_t length) {
    const JsonObject header = TRY(parser_->parse_range(file, length_field_bytes, length));
    if (header.size() > limits::tensors) {
        return refuse(Code::over_limit, file.path(), "it has more than {} tensors", grouped(limits::tensors));
    }
    TensorCollector tensors(file.path(), length_field_bytes + length, names_, tensors_, header.size());
    bool has_metadata = false;
    std::vector<std::uint64_t> shape;
    for (const auto [name, entry] : header) {
        if (name != "__metadata__") {
            TRY(tensors.add(TRY(entry_in(entry, name, file.path(), shape))));
            continue;
        }
        if (has_metadata) return refuse(Code::malformed_header, file.path(), "it lists {} twice", excerpt(name));
        has_metadata = true;
    }
    return tensors_.list();
}

}  // namespace loadproof
