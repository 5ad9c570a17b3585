#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "subjects/failure.hpp"

// Fuzz targets as plain functions. They need no libFuzzer, so any build can replay their inputs.
namespace loadproof::fuzz {

// The law's name is the cause that findings are grouped by, so it holds nothing of the input.
struct BrokenLaw {
    std::string law;
    subjects::Failure failure;
};

using Checked = std::expected<void, BrokenLaw>;
using Inputs = std::vector<std::string>;

[[nodiscard]] inline Checked require(bool holds, std::string_view law) {
    if (holds) return {};
    return std::unexpected(
        BrokenLaw{std::string(law), {.fault = subjects::Fault::violation, .detail = "it does not hold"}});
}

struct Target {
    enum class Kind : std::uint8_t { raw, differential, structured, canary };

    std::string_view name;
    Kind kind;
    std::string_view input;  // What its bytes are.
    std::size_t longest_input;
    Checked (*run)(std::string_view input);
    Inputs (*seeds)();
    Inputs (*dictionary)();
};

// The one list. The fuzzer, the nightly run, ClusterFuzzLite and replay all read it.
[[nodiscard]] std::span<const Target> all_targets();
[[nodiscard]] const Target* target_named(std::string_view name);

[[nodiscard]] std::string_view name_of(Target::Kind kind);

}  // namespace loadproof::fuzz
