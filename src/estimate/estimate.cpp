#include "estimate/estimate.hpp"

#include <array>
#include <new>

#include "estimate/bank_sizing.hpp"
#include "estimate/gguf_blocks.hpp"

namespace loadproof {
namespace {

Result<Estimate> estimate_table(Source& source, const EstimateRequest& request) {
    if (request.file.empty()) return refuse(Code::not_a_file, source.name(), "expected a table, found a folder");
    const auto file = TRY(source.open(request.file));
    const LayerTable table = TRY(read_layer_table(*file));
    Banks banks = TRY(size_table_banks(table, request.layout));
    return Estimate{.format = Format::table, .banks_status = BanksStatus::sized, .banks = std::move(banks)};
}

Result<Estimate> estimate_checkpoint(Source& source, const EstimateRequest& request) {
    Checkpoint checkpoint = TRY(read_checkpoint(source, request.file, request.depth));

    Estimate estimate{.format = checkpoint.format, .warnings = std::move(checkpoint.warnings)};
    estimate.architecture = TRY(checkpoint.metadata.text("general.architecture")).value_or("");
    for (const Shard& shard : checkpoint.shards) estimate.files.push_back({.path = shard.path, .bytes = shard.bytes});
    estimate.weight_bytes = TRY(weight_bytes_of(checkpoint));
    if (request.depth == Depth::headers) estimate.tensor_bytes = TRY(tensor_bytes_of(checkpoint));

    if (!estimate.architecture.empty()) {
        if (auto warning = warn_of_bare_blocks(checkpoint, estimate.architecture))
            estimate.warnings.push_back(*warning);
    }

    BankSizing sizing = TRY(checkpoint.format == Format::gguf ? size_gguf_banks(checkpoint, request.layout)
                                                              : size_safetensors_banks(checkpoint));
    if (auto* banks = std::get_if<Banks>(&sizing)) {
        estimate.banks_status = BanksStatus::sized;
        estimate.banks = std::move(*banks);
    } else if (const auto* unsized = std::get_if<Unsized>(&sizing)) {
        estimate.banks_status = BanksStatus::unsized;
        estimate.warnings.push_back({"banks_unsized", "expert banks are not sized: " + unsized->reason});
    } else {
        estimate.banks_status = BanksStatus::dense;
    }
    return estimate;
}

}  // namespace

Result<Estimate> estimate_model(Source& source, const EstimateRequest& request) {
    try {
        return request.is_table ? estimate_table(source, request) : estimate_checkpoint(source, request);
    } catch (const std::bad_alloc&) {
        return out_of_memory();
    }
}

std::string_view name_of(Format format) {
    return std::to_array<std::string_view>({"safetensors", "gguf", "table"}).at(std::to_underlying(format));
}

std::string_view name_of(BanksStatus status) {
    return std::to_array<std::string_view>({"sized", "dense", "unsized"}).at(std::to_underlying(status));
}

}  // namespace loadproof
