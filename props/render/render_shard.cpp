
#include "case/model_facts.hpp"
#include "render/json_text.hpp"
#include "render/render_safetensors.hpp"

namespace loadproof::cases {
namespace {

using enum DamageKind;

class Header {
public:
    explicit Header(const SafetensorsModel& model) : model_(&model) {}

    // An entry whose data follows the last one's.
    void add(std::string_view name, std::string_view dtype, std::string_view shape, std::uint64_t bytes) {
        quoted_name_.clear();
        append_json_string(quoted_name_, name, model_->escapes);
        entries_.push_back(joined(quoted_name_, R"(:{"dtype":")", dtype, R"(",)", shape, R"("data_offsets":[)",
                                  data_bytes_, ",", data_bytes_ + bytes, "]}"));
        data_bytes_ += bytes;
    }

    void add_null_metadata() { entries_.emplace_back(R"("__metadata__":null)"); }
    void add_metadata() { entries_.emplace_back(R"("__metadata__":{"format":"pt"})"); }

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

    [[nodiscard]] std::string text() const {
        std::string json = "{";
        for (const std::size_t position : positions_in(model_->order, entries_.size())) {
            if (json.size() > 1) json += ',';
            json += entries_[position];
        }
        return json += '}';
    }

    [[nodiscard]] std::uint64_t data_bytes() const { return data_bytes_; }

private:
    const SafetensorsModel* model_;
    std::vector<std::string> entries_;
    std::string quoted_name_;  // Kept for its memory.
    std::uint64_t data_bytes_ = 0;
};

std::string shape_field(std::span<const std::uint64_t> shape) {
    std::string dimensions;
    for (const std::uint64_t dimension : shape) dimensions += joined(dimensions.empty() ? "" : ",", dimension);
    return joined(R"("shape":[)", dimensions, "],");
}

// Trainers keep whole JSON documents in the metadata, as strings.
void fill_up(std::string& header, const Shard& shard) {
    constexpr std::string_view last_value = R"("format":"pt)";
    constexpr std::string_view document = R"({\"a\":[1]},)";
    std::string filling;
    const std::size_t lacking = shard.header_length - header.size();
    while (shard.header_metadata && filling.size() + document.size() <= lacking) filling += document;
    filling.resize(lacking, ' ');
    header.insert(shard.header_metadata ? header.find(last_value) + last_value.size() : header.size(), filling);
}

std::string little_endian(std::uint64_t value) {
    std::string bytes;
    for (unsigned shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(value >> shift);
    return bytes;
}

}  // namespace

Node render_listed_shard(std::span<const ListedTensor> tensors) {
    const SafetensorsModel plain;
    Header header(plain);
    for (const auto& [name, type, shape] : tensors) {
        const Wide bytes = bytes_of_one_copy({.dtype = type, .shape = shape});
        header.add(name, type, shape_field(shape), static_cast<std::uint64_t>(bytes));
    }
    const std::string text = header.text();
    Node file = Node::with_text(little_endian(text.size()) + text);
    file.size += header.data_bytes();
    return file;
}

Node render_shard(const Shard& shard, const SafetensorsModel& model, std::optional<DamageKind> damage) {
    Header header(model);
    if (shard.header_metadata) header.add_metadata();
    if (shard.null_metadata) header.add_null_metadata();
    std::vector<Node::Stretch> stretches;
    for (const Tensor& tensor : shard.tensors) {
        if (damage == tensor_not_in_its_shard && &tensor == &shard.tensors.front()) continue;
        const std::string shape = shape_field(tensor.shape);
        const auto bytes = static_cast<std::uint64_t>(bytes_of_one_copy(tensor));
        if (tensor.pattern)
            stretches.push_back({header.data_bytes(), bytes, tensor.pattern->first, tensor.pattern->second});
        for (std::uint64_t copy = 0; copy < tensor.copies; ++copy) {
            header.add(name_of_copy(tensor, copy), tensor.dtype, shape, bytes);
        }
    }
    if (damage) header.add_damage(*damage);

    std::string text = header.text();
    if (damage == header_not_json) text.back() = ',';
    text.append(shard.header_padding, ' ');
    if (text.size() < shard.header_length) fill_up(text, shard);

    Node file = Node::with_text(little_endian(damage == header_too_long ? 100'000'001 : text.size()) + text);
    for (Node::Stretch& stretch : stretches) stretch.offset += file.size;
    file.stretches = std::move(stretches);
    file.size += header.data_bytes();
    if (damage == shard_under_ten_bytes) file.cut_to(9);
    if (damage == shard_cut_in_header) file.cut_to(8 + (text.size() / 2));
    if (damage == shard_one_byte_short) file.cut_to(file.size - 1);
    if (damage == shard_trailing_byte) ++file.size;
    return file;
}

}  // namespace loadproof::cases
