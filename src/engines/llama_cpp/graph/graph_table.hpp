// llama.cpp sizes the tables of its graph by the count of a model's tensors, and aborts where a graph outgrows them.
#pragma once

#include "engines/llama_cpp/graph/loaded_model.hpp"
#include "engines/llama_cpp/graph/settings.hpp"

namespace loadproof::llama_cpp {

[[nodiscard]] bool may_outgrow_its_graph_table(const LoadedModel& model, const Settings& settings);

}  // namespace loadproof::llama_cpp
