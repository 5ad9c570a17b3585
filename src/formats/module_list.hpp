#pragma once

#include <string>
#include <vector>

#include "io/source.hpp"

namespace loadproof {

inline constexpr std::string_view module_list_name = "modules.json";

// One step of a sentence-transformers model.
struct Module {
    std::string folder;      // Empty for the model's own.
    std::string class_name;  // "Dense", for sentence_transformers.models.Dense.
};

// No folder that it gives leads out of the model's.
[[nodiscard]] Result<std::vector<Module>> read_module_list(File& file);

}  // namespace loadproof
