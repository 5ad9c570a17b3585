#pragma once

#include <filesystem>

#include "capture/capture.hpp"

namespace loadproof::rehearse {

// A model's files with their headers, and holes where the weights were.
struct Twin {
    std::string path;  // What stands for MODEL.
    bool is_one_gguf = false;

    // How many different numbers a copy from a GPU gives: enough to be one token's experts, and no more than there are.
    std::uint32_t distinct_words = 8;
};

// Writes it in a new folder. A model that is damaged is refused, since no engine would get far with it.
[[nodiscard]] Result<Twin> make_twin(const Location& model, const std::filesystem::path& folder,
                                     const capture::Progress& progress);

}  // namespace loadproof::rehearse
