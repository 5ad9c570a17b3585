#pragma once

#include <optional>

#include "fuzz/targets/target.hpp"
#include "laws/law.hpp"

namespace loadproof::fuzz {

Checked fuzz_index(std::string_view input);
Checked fuzz_safetensors_header(std::string_view input);
Checked fuzz_gguf(std::string_view input);
Checked fuzz_table(std::string_view input);
Checked fuzz_case_file(std::string_view input);

Checked fuzz_size(std::string_view input);
Checked fuzz_machine_text(std::string_view input);
Checked fuzz_machine_file(std::string_view input);
Checked fuzz_lfs_pointer(std::string_view input);
Checked fuzz_names(std::string_view input);
Checked fuzz_config(std::string_view input);
Checked fuzz_url(std::string_view input);
Checked fuzz_server(std::string_view input);
Checked fuzz_adapter_line(std::string_view input);
Checked fuzz_known_failures(std::string_view input);

Checked fuzz_index_against_naive(std::string_view input);
Checked fuzz_header_against_naive(std::string_view input);
Checked fuzz_bytes(std::string_view input);

Checked fuzz_laws(std::string_view input);

Checked fuzz_capture(std::string_view input);
Checked fuzz_manifest(std::string_view input);
Checked fuzz_launch(std::string_view input);
Checked fuzz_disk(std::string_view input);
Checked fuzz_checkpoint(std::string_view input);

// The size parser with bugs planted in it, to prove that a finding gets all the way to the report.
Checked fuzz_canary(std::string_view input);
Checked fuzz_greedy_canary(std::string_view input);

// What `fuzz_laws` makes of its input. That changes whenever the generators do, so a finding is kept as a case file.
struct LawAndCase {
    const laws::Law* law;
    cases::Case example;
};

[[nodiscard]] std::optional<LawAndCase> case_from_bytes(std::string_view input);

}  // namespace loadproof::fuzz
