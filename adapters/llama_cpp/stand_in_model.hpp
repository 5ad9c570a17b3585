#pragma once

#include <llama.h>

#include <string>

// Loads nothing: llama.cpp only adds up what it would allocate.
[[nodiscard]] llama_model_params simulated();

// A model with this GGUF's keys, and whatever tensors llama.cpp wants for them. Null if it cannot build one. Nothing is
// freed, since the process ends with its one answer.
[[nodiscard]] llama_model* stand_in_for(const std::string& path);
