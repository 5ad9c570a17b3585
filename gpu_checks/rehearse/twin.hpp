#pragma once

#include <filesystem>

#include "capture/capture.hpp"
#include "checkpoint/checkpoint.hpp"
#include "query/model_names.hpp"

namespace loadproof::rehearse {

// A model's files with their headers, and holes where the weights were.
struct Twin {
    struct Companion {
        std::string path;
        std::string kind;  // As Ollama's manifests have it: projector, adapter or draft.
    };

    std::string path;  // What stands for MODEL.
    bool is_one_gguf = false;
    std::string kind;  // What it would be as a companion.

    // How many different numbers a copy from a GPU gives: enough to be one token's experts, and no more than there are.
    std::uint32_t distinct_words = 8;

    std::vector<Companion> companions;
    std::string ollamas_parameters;  // In JSON.
};

// Writes it in a new folder. A model that is damaged is refused, since no engine would get far with it.
[[nodiscard]] Result<Twin> make_twin(Source& source, Choice choice, const std::filesystem::path& folder,
                                     const capture::Progress& progress);

// The same for a model by its name, with all that the name and the query add to it.
[[nodiscard]] Result<Twin> make_twin(const NamedModel& model, const ModelQuery& query,
                                     const std::filesystem::path& folder, const capture::Progress& progress);

// Puts their paths in place of {}, {with}, {with2} and so on.
[[nodiscard]] std::vector<std::string> with_twins(std::vector<std::string> command, const Twin& twin);

}  // namespace loadproof::rehearse
