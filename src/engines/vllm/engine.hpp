#pragma once

#include "engines/interface/engine.hpp"

namespace loadproof::vllm {

[[nodiscard]] std::unique_ptr<Engine> make_engine();

}  // namespace loadproof::vllm
