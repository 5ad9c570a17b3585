#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cases/image.hpp"

// The two kinds of file in a safetensors checkpoint, each with whatever damage lies inside it.
namespace loadproof::cases {

[[nodiscard]] Node render_shard(const Shard& shard, const SafetensorsModel& model, std::optional<DamageKind> damage);

// `image` has the shards already.
[[nodiscard]] std::string render_index(const SafetensorsModel& model, const Case& example, const Image& image);

// `image` has the model already.
void add_surroundings(Image& image, const Case& example);

[[nodiscard]] inline std::string name_of_copy(const Tensor& tensor, std::uint64_t copy) {
    return tensor.copies == 1 ? tensor.name : tensor.name + '.' + std::to_string(copy);
}

}  // namespace loadproof::cases
