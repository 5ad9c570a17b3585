#pragma once

#include "engines/interface/engine.hpp"

namespace loadproof::llama_server {

[[nodiscard]] std::unique_ptr<Engine> make_engine();

}  // namespace loadproof::llama_server
