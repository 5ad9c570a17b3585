
#include "case/model_facts.hpp"
#include "render/json_text.hpp"
#include "render/render_safetensors.hpp"

namespace loadproof::cases {
namespace {

using enum DamageKind;

constexpr std::size_t length_bytes = 8;

class Header {
public:
    explicit Header(const SafetensorsModel& model) : model_(&model) {}

    // An entry whose data follows the last one's.
    void add(std::string_view name, std::string_view dtype, std::string_view shape, std::uint64_t bytes) {
        std::string& json = entries_.next();
        append_json_string(json, name, model_->escapes);
        append_all(json, R"(:{"dtype":")", dtype, R"(",)", shape, R"("data_offsets":[)", data_bytes_, ",",
                   data_bytes_ + bytes, "]}");
        data_bytes_ += bytes;
    }

    void add_null_metadata() { entries_.next() += R"("__metadata__":null)"; }
    void add_metadata() { entries_.next() += R"("__metadata__":{"format":"pt"})"; }

    // Each of these adds tensors of its own, so that it needs nothing of the shard's.
    void add_damage(DamageKind damage) {
        const std::string_view two = R"("shape":[2],)";
        if (damage == tensor_gap) {
            add("damaged.first", "U8", R"("shape":[999],)", 999);
            ++data_bytes_;
        }
        if (damage == tensor_overlap) {
            add("damaged.first", "U8", two, 2);
            --data_bytes_;
        }
        if (damage == tensor_listed_twice) add("damaged", "U8", two, 2);
        if (damage == tensor_gap || damage == tensor_overlap || damage == tensor_listed_twice) {
            add("damaged", "U8", two, 2);
        }
        if (damage == tensor_wrong_length) add("damaged", "F32", two, 2);
        if (damage == tensor_without_shape) add("damaged", "U8", "", 1);
        if (damage == tensor_ends_inside_a_byte) add("damaged", "F4", R"("shape":[3],)", 1);
        if (damage == tensor_unknown_dtype) add("damaged", "F7", two, 2);
        if (damage == tensor_shape_wraps) add("damaged", "U8", R"("shape":[4294967296,4294967296],)", 0);
    }

    // It starts with room for its length.
    [[nodiscard]] std::string text(std::size_t spare = 0) const {
        std::string head;
        head.reserve(length_bytes + entries_.length() + 2 + spare);
        head.append(length_bytes, '\0') += '{';
        entries_.append_to(head, model_->order);
        head += '}';
        return head;
    }

    [[nodiscard]] std::uint64_t data_bytes() const { return data_bytes_; }

private:
    const SafetensorsModel* model_;
    JsonMembers entries_;
    std::uint64_t data_bytes_ = 0;
};

// The field is kept by the caller, for its memory.
void write_shape(std::string& field, std::span<const std::uint64_t> shape) {
    field = R"("shape":[)";
    std::string_view comma;
    for (const std::uint64_t dimension : shape) append_all(field, std::exchange(comma, ","), dimension);
    field += "],";
}

// Trainers keep whole JSON documents in the metadata, as strings.
void fill_up(std::string& head, const Shard& shard) {
    constexpr std::string_view last_value = R"("format":"pt)";
    constexpr std::string_view document = R"({\"a\":[1]},)";
    const std::size_t lacking = length_bytes + shard.header_length - head.size();
    if (!shard.header_metadata) {
        head.append(lacking, ' ');
        return;
    }
    const std::string rest = head.substr(head.find(last_value) + last_value.size());
    head.resize(head.size() - rest.size());
    for (std::size_t left = lacking / document.size(); left > 0; --left) append_all(head, document);
    head.append(lacking % document.size(), ' ') += rest;
}

Node with_its_length(std::string head, std::optional<std::uint64_t> claimed = std::nullopt) {
    const std::uint64_t length = claimed.value_or(head.size() - length_bytes);
    for (std::size_t byte = 0; byte < length_bytes; ++byte) head[byte] = static_cast<char>(length >> (8 * byte));
    return Node::with_text(std::move(head));
}

}  // namespace

Node render_listed_shard(std::span<const ListedTensor> tensors) {
    const SafetensorsModel plain;
    Header header(plain);
    std::string field;
    for (const auto& [name, type, shape] : tensors) {
        const Wide bytes = bytes_of_one_copy({.dtype = type, .shape = shape});
        write_shape(field, shape);
        header.add(name, type, field, static_cast<std::uint64_t>(bytes));
    }
    Node file = with_its_length(header.text());
    file.size += header.data_bytes();
    return file;
}

Node render_shard(const Shard& shard, const SafetensorsModel& model, std::optional<DamageKind> damage) {
    Header header(model);
    if (shard.header_metadata) header.add_metadata();
    if (shard.null_metadata) header.add_null_metadata();
    std::vector<Node::Stretch> stretches;
    std::string shape;
    std::string name;
    for (const Tensor& tensor : shard.tensors) {
        if (damage == tensor_not_in_its_shard && &tensor == &shard.tensors.front()) continue;
        write_shape(shape, tensor.shape);
        const auto bytes = static_cast<std::uint64_t>(bytes_of_one_copy(tensor));
        if (tensor.pattern)
            stretches.push_back({header.data_bytes(), bytes, tensor.pattern->first, tensor.pattern->second});
        for (std::uint64_t copy = 0; copy < tensor.copies; ++copy) {
            header.add(name_of_copy(tensor, copy, name), tensor.dtype, shape, bytes);
        }
    }
    if (damage) header.add_damage(*damage);

    std::string head = header.text(shard.header_padding + shard.header_length);
    if (damage == header_not_json) head.back() = ',';
    head.append(shard.header_padding, ' ');
    if (head.size() - length_bytes < shard.header_length) fill_up(head, shard);

    const std::size_t length = head.size() - length_bytes;
    Node file = with_its_length(std::move(head), damage == header_too_long ? 100'000'001 : length);
    for (Node::Stretch& stretch : stretches) stretch.offset += file.size;
    file.stretches = std::move(stretches);
    file.size += header.data_bytes();
    if (damage == shard_under_ten_bytes) file.cut_to(9);
    if (damage == shard_cut_in_header) file.cut_to(length_bytes + (length / 2));
    if (damage == shard_one_byte_short) file.cut_to(file.size - 1);
    if (damage == shard_trailing_byte) ++file.size;
    return file;
}

}  // namespace loadproof::cases
