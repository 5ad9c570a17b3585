#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "case/model_facts.hpp"
#include "oracle/bounded_json.hpp"
#include "oracle/read_header.hpp"

namespace loadproof::cases {
namespace {

struct PlacedTensor {
    std::pair<std::uint64_t, std::uint64_t> extent;
    ListedTensor tensor;
};

HeaderReading flawed(HeaderReading reading, DamageKind kind, std::string what, bool has_one_refusal = true) {
    reading.flaw = {.kind = kind, .what = std::move(what), .has_one_refusal = has_one_refusal};
    return reading;
}

bool are_counts(const nlohmann::json& value) {
    return value.is_array() &&
           std::all_of(value.begin(), value.end(), [](auto& item) { return item.is_number_unsigned(); });
}

std::expected<PlacedTensor, DamageKind> placed_tensor(const std::string& name, const nlohmann::json& entry) {
    using enum DamageKind;
    const nlohmann::json absent;
    const auto field = [&](std::string_view key) -> const nlohmann::json& {
        const auto found = entry.find(key);
        return found == entry.end() ? absent : *found;
    };
    const nlohmann::json& offsets = field("data_offsets");
    if (!field("dtype").is_string() || !are_counts(field("shape"))) return std::unexpected(tensor_without_shape);
    if (!are_counts(offsets) || offsets.size() != 2) return std::unexpected(tensor_without_shape);

    PlacedTensor placed{.extent = {offsets[0], offsets[1]}, .tensor = {name, field("dtype"), field("shape")}};
    const Dtype* dtype = find_type<dtypes>(placed.tensor.type);
    if (dtype == nullptr) return std::unexpected(tensor_unknown_dtype);
    Wide elements = 1;
    for (const std::uint64_t dimension : placed.tensor.shape) {
        elements *= dimension;
        if (elements > UINT64_MAX) return std::unexpected(tensor_shape_wraps);
    }
    const auto [start, end] = placed.extent;
    if (start > end || Wide{end - start} * 8 != elements * dtype->bits) return std::unexpected(tensor_wrong_length);
    return placed;
}

HeaderReading with_tensors(HeaderReading reading, const nlohmann::json& header, std::uint64_t file_bytes) {
    using enum DamageKind;
    std::vector<PlacedTensor> all;
    for (const auto& [name, entry] : header.items()) {
        if (name == "__metadata__") continue;
        auto placed = placed_tensor(name, entry);
        if (!placed) return flawed(reading, placed.error(), "has an entry that describes no tensor", false);
        all.push_back(std::move(*placed));
    }
    std::ranges::stable_sort(all, {}, &PlacedTensor::extent);

    ListedFile listed{.kind = ListedFile::Kind::safetensors};
    std::uint64_t end = 0;
    for (auto& [extent, tensor] : all) {
        if (extent.first > end) return flawed(reading, tensor_gap, "has a gap between its tensors", false);
        if (extent.first < end) return flawed(reading, tensor_overlap, "has tensors that overlap", false);
        end = extent.second;
        reading.tensor_bytes.push_back(extent.second - extent.first);
        reading.traits.set(trait_of_dtype(tensor.type));
        listed.tensors.push_back(std::move(tensor));
    }
    if (end >= count_limit) return flawed(reading, tensor_shape_wraps, "has a tensor past 2^53 bytes", false);

    const std::uint64_t whole = reading.header_bytes + end;
    if (file_bytes > whole) return flawed(reading, shard_trailing_byte, "goes on after its last tensor");
    listed.cut = whole - file_bytes;
    reading.listed = std::move(listed);
    if (file_bytes == whole) return reading;
    return flawed(reading, shard_one_byte_short, fmt::format("has {} of its {} bytes", file_bytes, whole));
}

// The header's text, which is empty where the reading has a flaw already.
std::pair<HeaderReading, std::string_view> find_the_text(const FileStart& file) {
    using enum DamageKind;
    constexpr std::uint64_t length_bytes = 8;
    constexpr std::uint64_t longest_header = 100'000'000;
    HeaderReading reading{.header_bytes = std::min(file.size, length_bytes + 1)};
    if (file.size <= length_bytes + 1) return {flawed(reading, shard_under_ten_bytes, "is too short for a header"), ""};

    std::string start(file.first(length_bytes + 1).substr(0, length_bytes + 1));
    start.resize(length_bytes + 1);
    std::uint64_t length = 0;
    for (std::size_t i = 0; i < length_bytes; ++i)
        length |= std::uint64_t{static_cast<std::uint8_t>(start[i])} << (8 * i);
    const bool starts_well = std::string_view("{ \t\r\n").contains(start.back());
    if (!starts_well) return {flawed(reading, header_not_json, "does not start as safetensors do", false), ""};
    if (length > longest_header) return {flawed(reading, header_too_long, "claims too long a header", false), ""};

    // A wrong length may reach into the weights, so the header ends where its text does.
    const std::uint64_t present = std::min(length, file.size - length_bytes);
    std::string_view text = file.first(length_bytes + present).substr(length_bytes, present);
    text = text.substr(0, length_of_text(text));
    reading.header_bytes = std::max<std::uint64_t>(reading.header_bytes, length_bytes + text.size());
    if (present < length) return {flawed(reading, shard_cut_in_header, "ends inside its header"), ""};
    if (text.size() < length) return {flawed(reading, header_not_json, "has a header that is not JSON", false), ""};
    return {reading, text};
}

}  // namespace

FileStart FileStart::of(const Node& node) {
    return {.size = node.size, .first = [&node](std::uint64_t /*length*/) { return std::string_view(node.head); }};
}

std::size_t length_of_text(std::string_view bytes) {
    const auto is_text = [](unsigned char c) { return c >= ' ' || c == '\t' || c == '\r' || c == '\n'; };
    return static_cast<std::size_t>(std::ranges::find_if_not(bytes, is_text) - bytes.begin());
}

bool is_an_lfs_pointer(const FileStart& file) {
    return file.size <= 1024 && file.first(file.size).starts_with("version https://git-lfs");
}

std::uint64_t safetensors_header_bytes(const FileStart& file) { return find_the_text(file).first.header_bytes; }

HeaderReading read_safetensors(const FileStart& file) {
    using enum DamageKind;
    auto [reading, text] = find_the_text(file);
    if (reading.flaw) return reading;
    const bool is_plain = is_plain_json(text);
    if (!is_plain && !nlohmann::json::accept(text))
        return flawed(reading, header_not_json, "has a header that is not JSON", false);
    reading.is_unusual = !is_plain || text.contains("-0,") || text.contains("-0]");
    if (reading.is_unusual) return reading;
    const nlohmann::json header = nlohmann::json::parse(text);
    if (!header.is_object()) return flawed(reading, header_not_json, "has a header that is no object", false);
    return with_tensors(std::move(reading), header, file.size);
}

}  // namespace loadproof::cases
