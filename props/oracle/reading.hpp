// The oracle's reading of a manifest: the naive sum of what its headers say, or the flaws that it must be refused for.
#pragma once

#include <memory>

#include "case/types.hpp"
#include "oracle/model_files.hpp"

namespace loadproof::cases {

struct FileSum {
    Wide weight_bytes = 0;
    Wide tensor_bytes = 0;
};

struct Reading {
    Image image;
    std::string why_no_answer;  // Empty where the oracle can tell what the model is.
    ModelFiles files;
    std::vector<Flaw> flaws;
    std::map<std::string, ListedFile> listed;  // Each of the model's files whose header could be read, by its path.

    FileSum sum;
    Wide stale_tensor_bytes = 0;     // Of tensors that the index does not map to their file.
    std::vector<FileSum> unindexed;  // The folder's own safetensors that are no part of the model.
    std::uint64_t tensors = 0;
    std::string stack;  // The start of the names in the largest stack of layers.
    std::uint64_t layers = 0;
    Traits traits;

    // A described model that has the same banks, or the same lack of them. Null where the oracle cannot size them.
    std::optional<GgufModel> same_banks;

    [[nodiscard]] bool has_an_answer() const { return why_no_answer.empty(); }
    [[nodiscard]] bool is_healthy() const { return has_an_answer() && flaws.empty(); }
};

// It remembers the last few, since a law asks about one case many times and a large model takes a second to read.
[[nodiscard]] std::shared_ptr<const Reading> reading_of(const Manifest& manifest);

// What its keys or its config say of its attention and its state. These name a fault's cause, and size nothing.
[[nodiscard]] Traits traits_of_its_decoder(const Reading& reading);

// Zero where it states none.
[[nodiscard]] std::uint64_t trained_context_of(const Reading& reading);

// For a healthy GGUF model, by its first part's keys and the tensors of all.
[[nodiscard]] std::optional<GgufModel> model_with_the_banks_of(const std::vector<ListedKey>& keys,
                                                               const std::vector<ListedTensor>& tensors);

// Null where there is no such key, or it holds something else.
[[nodiscard]] std::optional<std::uint64_t> count_among(const std::vector<ListedKey>& keys, std::string_view name);

}  // namespace loadproof::cases
