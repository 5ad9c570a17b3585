#pragma once

#include "engines/banks/planner.hpp"
#include "estimate/estimate.hpp"
#include "render/image.hpp"

// A folder and a launch, sketched in a few lines. Its files have sound offsets and lengths whatever the lines say, so a
// fuzzer reaches the rules behind the parsers; and unlike a case, it need not have a right answer.
//
//   @ NAME                   starts a file
//   k KEY 1 2 | k KEY text   a GGUF key
//   t NAME TYPE DIMENSION…   a tensor
//   z COUNT                  zeros at the file's end
//   ? FLAG VALUE             file, table, variant, with, bank_format, sizes_only; or one of the cache's or plan's
//
// Any other line is the file's text.
namespace loadproof::fuzz {

struct Sketch {
    cases::Image image;
    EstimateRequest request;
    Machine machine{.devices = {Device()}};
    BankLaunch launch;
};

[[nodiscard]] Sketch read_sketch(std::string_view text);

// Writes out each line "* COUNT TEXT" so many times, with its number in place of each #, up to a few mebibytes.
[[nodiscard]] std::string with_repeats(std::string_view text);

// Those in fuzz/seeds.
[[nodiscard]] std::vector<std::string> sketch_seeds();
[[nodiscard]] std::vector<std::string> disk_seeds();

}  // namespace loadproof::fuzz
