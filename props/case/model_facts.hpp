#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "case/case.hpp"
#include "case/types.hpp"

// Plain facts that follow from a case's description.
namespace loadproof::cases {

inline constexpr std::string_view index_name = "model.safetensors.index.json";

inline constexpr std::string_view projector_name = "mmproj-model-f16.gguf";
inline constexpr std::string_view table_name = "table.json";
inline constexpr std::string_view snapshot_name = "5e5e";

// From here on a count must be refused as `overflow`.
inline constexpr std::uint64_t count_limit = std::uint64_t{1} << 53U;

[[nodiscard]] inline bool is_expert(const Tensor& tensor) { return tensor.name.contains(".experts."); }
[[nodiscard]] Wide element_count(const Tensor& tensor);
[[nodiscard]] Wide bytes_of_one_copy(const Tensor& tensor);
[[nodiscard]] Wide payload_bytes(const Shard& shard);
[[nodiscard]] Wide matrix_bytes(std::string_view ggml_type, std::uint64_t row, std::uint64_t rows);

// The bytes of all tensors, or for a GGUF or table of all experts: how large a case is, without rendering it.
[[nodiscard]] Wide bulk_bytes(const Case& example);

// Whether its experts are few enough to be written out in full and really loaded.
[[nodiscard]] bool is_loadable(const Case& example);

// The format that the banks are sized in. Null where they are not sized.
[[nodiscard]] std::optional<StoredFormat> sized_format(const Case& example);
// For a case with stored experts, without its MTP layer.
[[nodiscard]] std::vector<std::size_t> layers_with_stored_experts(const Case& example);

// The layers whose experts go to banks: not dense, not MTP. Empty where the banks are not sized.
[[nodiscard]] std::vector<std::size_t> bank_layers(const Case& example);

[[nodiscard]] bool is_gated(const Geometry& geometry);
[[nodiscard]] bool has_experts(const Geometry& geometry);
[[nodiscard]] std::size_t leading_dense_layers(const Geometry& geometry);

[[nodiscard]] bool is_in_subfolder(const Shard& shard);
[[nodiscard]] std::string_view base_name(const Shard& shard);

struct Numbering {
    std::size_t first = 1;
    bool is_odd = false;  // After an underscore, and of unequal width.
};
// Where the shards are named like "model-00001-of-00002.safetensors", in order.
[[nodiscard]] std::optional<Numbering> numbering_of(std::span<const Shard> shards);
void number_shards(std::span<Shard> shards, Numbering numbering);

[[nodiscard]] std::string variant_file_name(const SafetensorsModel& model);
// Where a file of the model lies once that is in a Hub cache or a pipeline.
[[nodiscard]] std::string packaged_path(const Case& example, const std::string& path);
[[nodiscard]] std::string part_name(const GgufModel& model, std::size_t part);

// How many things the damage could be aimed at.
[[nodiscard]] std::size_t target_count(const Case& example, Scope scope);
[[nodiscard]] Format format_of(Scope scope);

// The positions 0 to count - 1, in that order.
[[nodiscard]] std::vector<std::size_t> positions_in(Order order, std::size_t count);

}  // namespace loadproof::cases
