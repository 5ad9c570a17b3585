// llama.cpp sizes the tables of its graph by the count of a model's tensors, and aborts where a graph outgrows them.
#pragma once

#include "engines/llama_cuda/loaded_model.hpp"
#include "engines/llama_cuda/settings.hpp"

namespace loadproof::llama_cuda {

[[nodiscard]] bool may_outgrow_its_graph_table(const LoadedModel& model, const Settings& settings);

}  // namespace loadproof::llama_cuda
