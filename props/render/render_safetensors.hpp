#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "case/types.hpp"
#include "render/image.hpp"
#include "render/json_text.hpp"

// The files of a safetensors checkpoint, each with whatever damage lies inside it.
namespace loadproof::cases {

[[nodiscard]] Node render_shard(const Shard& shard, const SafetensorsModel& model, std::optional<DamageKind> damage);

[[nodiscard]] Node render_listed_shard(std::span<const ListedTensor> tensors);

// `image` has the shards already.
[[nodiscard]] std::string render_index(const SafetensorsModel& model, const Case& example, const Image& image);

// A small file of one tensor, named as it is.
void add_small_file(Image& image, const std::string& path, std::uint64_t bytes, bool counts);

[[nodiscard]] SafetensorsModel with_tensors_of_its_circumstances(SafetensorsModel model);

// For each of these, `image` has the model already.
void add_circumstances(Image& image, const SafetensorsModel& model);
void add_damage_beside(Image& image, const SafetensorsModel& model, DamageKind damage);
void add_surroundings(Image& image, const Case& example);

// The name of one of several is written in `room`.
[[nodiscard]] inline std::string_view name_of_copy(const Tensor& tensor, std::uint64_t copy, std::string& room) {
    if (tensor.copies == 1) return tensor.name;
    room.clear();
    append_all(room, tensor.name, ".", copy);
    return room;
}

// All that a layer holds of the experts.
[[nodiscard]] std::vector<Tensor> expert_tensors(const Case& example, std::uint64_t layer);
// The model with the experts' tensors dealt into its shards.
[[nodiscard]] SafetensorsModel with_experts_dealt(const Case& example);
void add_configs(Image& image, const Case& example);

}  // namespace loadproof::cases
