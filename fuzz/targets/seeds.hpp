#pragma once

#include "fuzz/targets/target.hpp"

// Where each target starts, and the words that its format knows, for the fuzzer to splice in. The formats' seeds are
// rendered from generated cases, healthy and damaged.
namespace loadproof::fuzz {

Inputs index_seeds();
Inputs shard_seeds();
Inputs gguf_seeds();
Inputs table_seeds();
Inputs case_seeds();
Inputs packed_case_seeds();
Inputs capture_seeds();
Inputs archive_seeds();
Inputs pointer_seeds();
Inputs name_seeds();
Inputs size_seeds();
Inputs machine_seeds();
Inputs machine_file_seeds();
Inputs choice_seeds();
Inputs adapter_seeds();
Inputs known_seeds();
Inputs config_seeds();
Inputs url_seeds();
Inputs server_seeds();

Inputs index_words();
Inputs header_words();
Inputs gguf_words();
Inputs table_words();
Inputs case_words();
Inputs archive_words();
Inputs pointer_words();
Inputs name_words();
Inputs size_words();
Inputs machine_words();
Inputs adapter_words();
Inputs known_words();
Inputs edge_numbers();

// In libFuzzer's format.
[[nodiscard]] std::string dictionary_text(const Inputs& words);
Inputs config_words();
Inputs server_words();
Inputs launch_seeds();
Inputs launch_words();
Inputs manifest_words();

}  // namespace loadproof::fuzz
