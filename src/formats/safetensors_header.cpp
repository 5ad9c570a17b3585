#include "formats/safetensors_header.hpp"

#include <array>

#include "core/limits.hpp"
#include "core/name_table.hpp"
#include "core/text.hpp"
#include "formats/json.hpp"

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

// Reads the entries of one header.
class EntryReader {
public:
    explicit EntryReader(std::string_view path) : path_(path) {}

    // The offset is still from the start of the data, and the shape lasts until the next call.
    Result<Tensor> read(std::string_view name, JsonValue entry) {
        const std::string_view dtype = TRY(read_fields(name, entry));
        const ElementType* type = safetensors_dtype(dtype);
        if (type == nullptr) {
            return refuse(Code::unknown_type, path_, "tensor {} has the unknown dtype {}", excerpt(name),
                          excerpt(dtype));
        }
        const auto elements = element_count(shape_);
        const auto bytes = elements ? type->bytes_of(*elements).bytes() : std::nullopt;
        if (!elements || !bytes || offsets_[1] >= Bytes::limit) {
            return refuse(Code::overflow, path_, "tensor {} would reach 2^53 bytes or more", excerpt(name));
        }
        if (!type->divides(*elements)) return malformed(name, "ends inside a byte");
        if (offsets_[0] > offsets_[1] || offsets_[1] - offsets_[0] != bytes->count()) {
            return malformed(name, fmt::format("needs {} bytes by its shape, but has data_offsets [{}, {}]",
                                               grouped(bytes->count()), offsets_[0], offsets_[1]));
        }
        return Tensor{.name = name, .shape = shape_, .type = type, .offset = offsets_[0], .bytes = *bytes};
    }

private:
    // Fills shape_ and offsets_, and gives the dtype.
    Result<std::string_view> read_fields(std::string_view name, JsonValue entry) {
        const auto fields = as<JsonObject>(entry);
        if (!fields) return malformed(name, "is " + described(entry));

        std::optional<std::string_view> dtype;
        bool has_shape = false;
        bool has_offsets = false;
        for (const auto [key, value] : *fields) {
            bool is_valid = true;
            if (key == "dtype") {
                is_valid = !std::exchange(dtype, as<std::string_view>(value)) && dtype;
            } else if (key == "shape") {
                is_valid = !std::exchange(has_shape, true) && read_counts(value, shape_);
            } else if (key == "data_offsets") {
                is_valid = !std::exchange(has_offsets, true) && read_counts(value, offsets_) && offsets_.size() == 2;
            }
            if (!is_valid) return malformed(name, fmt::format("has a malformed or repeated {}", key));
        }
        if (!dtype || !has_shape || !has_offsets) return malformed(name, "lacks its dtype, shape or data_offsets");
        return *dtype;
    }

    static bool read_counts(JsonValue value, std::vector<std::uint64_t>& counts) {
        counts.clear();
        const auto array = as<JsonArray>(value);
        if (!array) return false;
        for (const JsonValue item : *array) {
            if (item.get(counts.emplace_back()) != simdjson::SUCCESS) return false;
        }
        return true;
    }

    [[nodiscard]] Refused malformed(std::string_view name, std::string_view fault) const {
        return refuse(Code::malformed_header, path_, "tensor {} {}", excerpt(name), fault);
    }

    std::string_view path_;
    std::vector<std::uint64_t> shape_;
    std::vector<std::uint64_t> offsets_;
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
    const JsonObject header = TRY(parser_->parse_range(file, length_field_bytes, length));
    if (header.size() > limits::tensors) {
        return refuse(Code::over_limit, file.path(), "it has more than {} tensors", grouped(limits::tensors));
    }

    const std::uint64_t data_start = length_field_bytes + length;
    TensorList tensors;
    tensors.reserve(header.size());
    names_ = NameTable(header.size());
    bool has_metadata = false;
    EntryReader entries(file.path());
    for (const auto [name, entry] : header) {
        const bool is_metadata = name == "__metadata__";
        if (is_metadata ? std::exchange(has_metadata, true) : !names_.add(name).is_new) {
            return refuse(Code::malformed_header, file.path(), "it lists {} twice", excerpt(name));
        }
        if (is_metadata) continue;
        Tensor tensor = TRY(entries.read(name, entry));
        tensor.offset += data_start;
        tensors.add(tensor);
    }
    TRY(check_tiling(tensors, file, data_start));
    return tensors;
}

}  // namespace loadproof
