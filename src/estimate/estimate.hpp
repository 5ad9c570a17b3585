#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "core/doubt.hpp"
#include "estimate/breakdown.hpp"
#include "estimate/cache.hpp"
#include "experts/bank_formats.hpp"
#include "experts/banks.hpp"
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
    std::optional<CacheSettings> cache;  // An engine sizes it.
    std::optional<Bytes> stated_cache;   // In place of what any rule would give.

    [[nodiscard]] bool needs_a_cache_rule() const { return cache && !stated_cache; }
};

// A model as a user names it.
struct ModelQuery {
    std::string model;
    std::vector<std::string> companions;  // One that leads nowhere from here is taken to start from the model's folder.
    EstimateRequest request;              // Its file and companions follow from those.
    std::optional<std::chrono::milliseconds> http_timeout;
    std::function<void(const std::string&)> announce_wait;  // Told why a server is waited for, if it is not empty.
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

struct ModelFile {
    std::string path;
    Bytes bytes;
    bool operator==(const ModelFile&) const = default;
};

// The model or a draft, each of which has a cache of its own.
struct RunningModel {
    std::string folder;  // As seen from the model's.
    std::shared_ptr<const Model> model;
    Result<std::optional<ModelConfig>> config;  // Its config.json or, in Mistral's own layout, its params.json.
};

enum class BanksStatus : std::uint8_t { sized, dense, unsized };

struct Estimate {
    Format format{};
    std::string architecture;   // Empty where unknown.
    std::string revision;       // The commit, for a model on the Hub.
    std::string folder;         // What the files' paths start from in the source: in a Hub cache, the snapshot.
    std::string local_folder;   // That folder as a command names it, for a model on this machine.
    std::string remote_folder;  // The same for any other. On the Hub it is "hf:owner/name[/folder]".
    std::vector<ModelFile> files;
    std::optional<Bytes> weight_bytes;   // Null for a table.
    std::optional<Bytes> tensor_bytes;   // Null where no header was read.
    std::optional<Breakdown> breakdown;  // Likewise.
    BanksStatus banks_status{};
    std::optional<Banks> banks;  // Null unless sized.
    std::vector<Warning> warnings;
    std::shared_ptr<const Model> model;  // Without what --with adds. Null for a table.
    std::vector<CompanionModel> companions;
    std::vector<RunningModel> running;  // Empty unless a cache is asked for.
    std::string unused_projector;       // One in its repository that llama.cpp's -hf would load beside it.

    // An engine adds these.
    EngineIdentity engine;
    std::optional<Cache> cache;
    std::optional<CacheRule> cache_rule;  // Where its plans may size the cache again.
};

[[nodiscard]] Result<Estimate> estimate_model(Source& source, const EstimateRequest& request);

// For a layer-type table that lies in no folder.
[[nodiscard]] Result<Estimate> estimate_table(File& file, const EstimateRequest& request);

[[nodiscard]] std::string_view name_of(Format format);
[[nodiscard]] std::string_view name_of(BanksStatus status);

}  // namespace loadproof
