#pragma once

#include "fuzz/targets/target.hpp"

// The words that each target's format knows, for the fuzzer to splice in.
namespace loadproof::fuzz {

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
Inputs sketch_words();

}  // namespace loadproof::fuzz
