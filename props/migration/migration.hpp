// What earlier releases stored, brought up to date as it is read. The rest of the code knows only today's.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "case_file/case_file.hpp"

namespace loadproof::migration {

// Takes out of the expected answer whatever came from a build of an engine that there is no rule for any more, and
// gives the names of that.
std::vector<std::string> drop_outdated_answers(cases::CaseFile& file);

// Release 0.1 stored the inputs of two fuzz targets as sketches. This gives the manifest that stands for one.
[[nodiscard]] std::string manifest_of_sketch(std::string_view sketch);

// `fuzz/nightly` leaves a summary without the laws' part until loadproof is built, and up to 0.2 always did. It holds
// nothing that the next run does not find again.
[[nodiscard]] bool is_of_fuzzing_alone(const nlohmann::ordered_json& summary);

}  // namespace loadproof::migration
