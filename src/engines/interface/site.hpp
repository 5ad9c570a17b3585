// Where a model is to be launched.
#pragma once

#include <map>

#include "machine/cards.hpp"
#include "machine/host_probe.hpp"

namespace loadproof {

using Variables = std::map<std::string, std::string, std::less<>>;

// What a command takes from the shell that it is pasted into, beside its own words. By default that is nothing.
struct Inherited {
    Variables variables;
    ReadSystemFile read_file = [](const std::string& /*path*/) -> SystemText { return std::unexpected(ENOENT); };

    [[nodiscard]] static Inherited from_this_process();
};

struct Site {
    std::vector<ReservedCard> gpus;
    Host host;
    std::string model_folder;   // What the command's paths start from. Empty for a remote model.
    std::string remote_folder;  // Empty for a local model. On the Hub it is "hf:owner/name[/folder]".
    bool is_imagined = false;   // The GPUs are not this machine's, so an engine may take one of them for several.
    bool is_host_stated = false;
    Inherited inherited;

    [[nodiscard]] bool is_unified() const { return !gpus.empty() && gpus.front().card.is_integrated; }

    // Call it once the GPUs are known.
    void set_host(const Host& probed, std::optional<Bytes> stated);

    // Each GPU's reserve is its own, so it is taken off before admission sees the machine.
    [[nodiscard]] Machine machine() const;

    // What must be set for the first so many GPUs to be numbered as they are here.
    [[nodiscard]] Variables variables_that_keep_the_order(std::size_t used) const;

    // Why a command would not find that many GPUs. Empty if it would.
    [[nodiscard]] std::string why_gpus_are_hidden(std::size_t used) const;
};

}  // namespace loadproof
