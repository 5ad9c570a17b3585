#include "cli/model_flags.hpp"

#include "checkpoint/model_location.hpp"

namespace loadproof::cli {

void ModelFlags::declare(Flags& flags) {
    flags.text("MODEL", "PATH", model_, "A folder, an index, a .safetensors file or any part of a GGUF");
    flags.text("--table", "FILE", table_, "A layer-type table, in place of MODEL");
    flags.toggle("--sizes-only", sizes_only_, "Read no headers; Git LFS pointers count at the size they declare");
    flags.choice("--layout", layout_,
                 Flags::Choices<Layout>{{"uniform", Layout::uniform}, {"compact", Layout::compact}},
                 "One stride for all layers' banks (default), or each layer's own");
}

std::expected<EstimatedModel, Stop> ModelFlags::estimate() const {
    if (model_.empty() == table_.empty()) return usage_error("give either MODEL or --table FILE");
    Location location = TRY(model_.empty() ? locate(table_) : locate_model(model_));
    const EstimateRequest request{.file = location.file,
                                  .is_table = !table_.empty(),
                                  .depth = sizes_only_ ? Depth::sizes_only : Depth::headers,
                                  .layout = layout_};
    Estimate estimate = TRY(estimate_model(*location.source, request));
    return EstimatedModel{.source = std::move(location.source), .estimate = std::move(estimate)};
}

}  // namespace loadproof::cli
