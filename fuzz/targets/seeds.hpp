#pragma once

#include "fuzz/targets/target.hpp"

// Where each target starts. The formats' seeds are rendered from generated cases, healthy and damaged.
namespace loadproof::fuzz {

Inputs index_seeds();
Inputs shard_seeds();
Inputs gguf_seeds();
Inputs table_seeds();
Inputs case_seeds();
Inputs archive_seeds();
Inputs pointer_seeds();
Inputs name_seeds();
Inputs size_seeds();
Inputs machine_seeds();
Inputs choice_seeds();
Inputs adapter_seeds();
Inputs known_seeds();

Inputs config_seeds();
Inputs url_seeds();
Inputs server_seeds();

}  // namespace loadproof::fuzz
