#pragma once

#include <optional>

#include "fuzz/targets/target.hpp"

namespace loadproof::fuzz {

Verdict fuzz_index(std::string_view input);
Verdict fuzz_safetensors_header(std::string_view input);
Verdict fuzz_gguf(std::string_view input);
Verdict fuzz_table(std::string_view input);
Verdict fuzz_case_file(std::string_view input);

Verdict fuzz_size(std::string_view input);
Verdict fuzz_machine_text(std::string_view input);
Verdict fuzz_lfs_pointer(std::string_view input);
Verdict fuzz_names(std::string_view input);
Verdict fuzz_config(std::string_view input);
Verdict fuzz_url(std::string_view input);
Verdict fuzz_server(std::string_view input);
Verdict fuzz_adapter_line(std::string_view input);
Verdict fuzz_known_failures(std::string_view input);

Verdict fuzz_index_against_naive(std::string_view input);
Verdict fuzz_header_against_naive(std::string_view input);
Verdict fuzz_bytes(std::string_view input);

Verdict fuzz_laws(std::string_view input);
Verdict fuzz_sketch(std::string_view input);
Verdict fuzz_disk(std::string_view input);
Verdict fuzz_checkpoint(std::string_view input);

// The size parser with bugs planted in it, to prove that a finding gets all the way to the report.
Verdict fuzz_canary(std::string_view input);
Verdict fuzz_greedy_canary(std::string_view input);

// What `fuzz_laws` makes of its input. That changes whenever the generators do, so a finding is kept as a case file.
struct LawAndCase {
    const laws::Law* law;
    cases::Case example;
};

[[nodiscard]] std::optional<LawAndCase> case_from_bytes(std::string_view input);

}  // namespace loadproof::fuzz
