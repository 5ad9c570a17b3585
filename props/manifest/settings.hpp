// A model's settings are its GGUF keys, or the fields of its config.json. These edits keep them true of its tensors.
#pragma once

#include "manifest/open_model.hpp"

namespace loadproof::cases {

// A field of a config's section is named by its JSON pointer.
[[nodiscard]] std::vector<std::string> setting_names(OpenModel& model);

// Whether they give the number of layers, as the settings of any model that an engine can load do.
[[nodiscard]] bool has_a_stated_shape(OpenModel& model);

void drop_settings(OpenModel& model, const std::set<std::string>& names);

// The later layers move up, and each count and list of layers follows. `is_kept` has a place for each layer.
void keep_layers(OpenModel& model, std::string_view stack, const std::vector<bool>& is_kept);

// Each dimension of a tensor, and the number of experts that have tensors of their own.
[[nodiscard]] std::set<std::uint64_t> dimensions_of(const Reading& reading);

// In every shape, and in every setting that states it.
void lower_dimension(OpenModel& model, std::uint64_t from, std::uint64_t to);

}  // namespace loadproof::cases
