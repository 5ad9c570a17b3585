#pragma once

#include "engines/banks/banks.hpp"
#include "engines/llama_cpp/cache.hpp"
#include "model/model.hpp"

namespace loadproof {

struct ModelFile {
    std::string path;
    Bytes bytes;

    bool operator==(const ModelFile&) const = default;
};

enum class BanksStatus : std::uint8_t { sized, dense, unsized };

// The part of an estimate that this engine plans and loads from. Its cache is sized as llama.cpp's.
struct SizedModel {
    std::string folder;  // What the files' paths start from in the source: in a Hub cache, the snapshot.
    std::vector<ModelFile> files;
    std::optional<Bytes> weight_bytes;  // Null for a table.
    BanksStatus banks_status{};
    std::optional<Banks> banks;  // Null unless sized.
    std::optional<Cache> cache;
    std::vector<CacheShape> cache_shapes;  // The model's and its draft models', where a rule sized the cache.
    std::vector<Warning> warnings;
    std::shared_ptr<const Model> model;  // Without what --with adds. Null for a table.
};

[[nodiscard]] inline std::string_view name_of(BanksStatus status) {
    return std::array{"sized", "dense", "unsized"}.at(std::to_underlying(status));
}

}  // namespace loadproof
