#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/name_table.hpp"
#include "io/source.hpp"

namespace loadproof {

// model.safetensors.index.json.
struct SafetensorsIndex {
    std::string path;
    std::vector<std::string> files;  // Distinct, in their plain spelling. Empty only where there is no weight_map.
    std::vector<std::vector<HashedName>> tensors_by_file;  // No name is there twice.
    std::optional<std::uint64_t> total_size;               // A claim, never an answer.
    std::shared_ptr<const void> names_memory;

    [[nodiscard]] std::size_t tensor_count() const {
        std::size_t count = 0;
        for (const auto& names : tensors_by_file) count += names.size();
        return count;
    }
};

// `is_thread_safe` says that two threads may read the file at once.
[[nodiscard]] Result<SafetensorsIndex> read_safetensors_index(File& file, bool is_thread_safe = false);

}  // namespace loadproof
