#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/doubt.hpp"
#include "engines/banks/bank_formats.hpp"
#include "engines/banks/sized_model.hpp"
#include "estimate/breakdown.hpp"
#include "model/model.hpp"

namespace loadproof {

// A projector, an adapter or a draft model, which is loaded beside the model.
struct Companion {
    std::string folder;              // As seen from the model's.
    std::string file;                // Empty for the folder's only model.
    std::shared_ptr<Source> source;  // That folder, where the model's own source does not reach it.
};

struct EstimateRequest {
    std::string file;  // The file that was named in the source; empty for the folder.
    bool is_table = false;
    Depth depth = Depth::headers;
    Layout layout = Layout::uniform;
    std::string variant;
    std::optional<BankFormat> bank_format;
    std::vector<Companion> companions;
    std::optional<CacheSettings> cache;
    std::optional<Bytes> stated_cache;  // In place of what any rule would give.
};

// What was read of a companion.
struct CompanionModel {
    std::string path;  // Of its first file, as seen from the model's folder.
    std::shared_ptr<const Model> model;
    bool runs = false;  // By itself, as a draft model does.
};

// What stands for one in a command that is rehearsed: {with}, {with2} and so on.
[[nodiscard]] inline std::string placeholder_of_companion(std::size_t number) {
    return number == 0 ? "{with}" : fmt::format("{{with{}}}", number + 1);
}

struct EngineIdentity {
    std::string_view name;
    std::string_view version;
};

struct Estimate : SizedModel {
    Format format{};
    std::string architecture;            // Empty where unknown.
    std::string revision;                // The commit, for a model on the Hub.
    std::optional<Bytes> tensor_bytes;   // Null where no header was read.
    std::optional<Breakdown> breakdown;  // Likewise.
    std::vector<CompanionModel> companions;
    std::string unused_projector;          // One in its repository that llama.cpp's -hf would load beside it.
    std::optional<EngineIdentity> engine;  // Null for the default one.
};

[[nodiscard]] Result<Estimate> estimate_model(Source& source, const EstimateRequest& request);

// For a layer-type table that lies in no folder.
[[nodiscard]] Result<Estimate> estimate_table(File& file, const EstimateRequest& request);

[[nodiscard]] std::string_view name_of(Format format);

}  // namespace loadproof
