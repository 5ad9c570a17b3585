#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.hpp"
#include "estimate/banks.hpp"

namespace loadproof {

struct EstimateRequest {
    std::string file;  // The file that was named in the source; empty for the folder.
    bool is_table = false;
    Depth depth = Depth::headers;
    Layout layout = Layout::uniform;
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
    std::vector<ModelFile> files;
    std::optional<Bytes> weight_bytes;  // Null for a table.
    std::optional<Bytes> tensor_bytes;  // Null where no header was read.
    BanksStatus banks_status{};
    std::optional<Banks> banks;  // Null unless sized.
    std::vector<Warning> warnings;
};

[[nodiscard]] Result<Estimate> estimate_model(Source& source, const EstimateRequest& request);

[[nodiscard]] std::string_view name_of(Format format);
[[nodiscard]] std::string_view name_of(BanksStatus status);

}  // namespace loadproof
