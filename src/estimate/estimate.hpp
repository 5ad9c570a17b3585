#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cache/cache.hpp"
#include "checkpoint/checkpoint.hpp"
#include "core/doubt.hpp"
#include "estimate/bank_formats.hpp"
#include "estimate/banks.hpp"
#include "estimate/breakdown.hpp"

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

struct ModelFile {
    std::string path;
    Bytes bytes;

    bool operator==(const ModelFile&) const = default;
};

enum class BanksStatus : std::uint8_t { sized, dense, unsized };

struct Estimate {
    Format format{};
    std::string architecture;  // Empty where unknown.
    std::string revision;      // The commit, for a model on the Hub.
    std::string folder;        // What the files' paths start from in the source: in a Hub cache, the snapshot.
    std::vector<ModelFile> files;
    std::optional<Bytes> weight_bytes;   // Null for a table.
    std::optional<Bytes> tensor_bytes;   // Null where no header was read.
    std::optional<Breakdown> breakdown;  // Likewise.
    BanksStatus banks_status{};
    std::optional<Banks> banks;  // Null unless sized.
    std::optional<Cache> cache;
    std::vector<CacheShape> cache_shapes;  // The model's and its draft models', where a rule sized the cache.
    std::vector<Warning> warnings;

    // Those among the warnings, each once.
    [[nodiscard]] std::vector<Doubt> doubts() const;
};

[[nodiscard]] Result<Estimate> estimate_model(Source& source, const EstimateRequest& request);

// For a layer-type table that lies in no folder.
[[nodiscard]] Result<Estimate> estimate_table(File& file, const EstimateRequest& request);

[[nodiscard]] std::string_view name_of(Format format);
[[nodiscard]] std::string_view name_of(BanksStatus status);

}  // namespace loadproof
