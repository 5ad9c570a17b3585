#pragma once

#include "estimate/estimate.hpp"
#include "report/json_writer.hpp"

// The weights and the cache of each layer, for an estimate whose headers were read.
namespace loadproof {

[[nodiscard]] std::string layers_text(const Estimate& estimate);
void write_layers(JsonWriter& json, const Estimate& estimate);

}  // namespace loadproof
