// A machine as `loadproof machine` shows it and saves it, and as `--machine` reads it back.
#pragma once

#include "io/source.hpp"
#include "machine/machine.hpp"
#include "report/json_writer.hpp"

namespace loadproof {

inline constexpr std::uint64_t machine_file_version = 1;

// Each device must have its card and its figures.
void write_machine(JsonWriter& json, const Machine& machine);
[[nodiscard]] std::string machine_file_text(const Machine& machine);

[[nodiscard]] Result<Machine> read_machine_file(File& file);

}  // namespace loadproof
