// A manifest with the flags of a launch. Its files have sound offsets and lengths whatever it lists, so a fuzzer
// reaches the rules behind the parsers; and unlike a case, it need not have a right answer.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engines/banks/launch.hpp"
#include "estimate/estimate.hpp"
#include "machine/machine.hpp"
#include "render/image.hpp"

namespace loadproof::fuzz {

struct FlaggedManifest {
    cases::Manifest manifest;
    std::vector<std::string> flags;  // Such as "--context=256". They reach states that no command line can state.

    // From a manifest's JSON with one more field, "flags". Null where it is not that, or not valid.
    [[nodiscard]] static std::optional<FlaggedManifest> parse(std::string_view text);
};

// What it stands for.
struct Scene {
    cases::Image image;
    EstimateRequest request;
    Machine machine{.devices = {Device()}};
    BankLaunch launch;
};

[[nodiscard]] Scene scene_of(const FlaggedManifest& flagged);

// Those in fuzz/seeds.
[[nodiscard]] std::vector<std::string> manifest_seeds();
[[nodiscard]] std::vector<std::string> disk_seeds();

}  // namespace loadproof::fuzz
