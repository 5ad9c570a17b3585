// Settles what a launch leaves open: its placement, how far it grows, and how much it keeps on the host.
#pragma once

#include "engines/llama_server/planner.hpp"
#include "engines/llama_server/served_models.hpp"

namespace loadproof::llama_server {

// It points into the models and the site. Its plans are judged by their pools alone.
class Sizer {
public:
    Sizer(const ServedModels& served, const Site& site, std::optional<Bytes> host_reserve);

    // As the launch states it. It keeps nothing on the host but what the launch states.
    [[nodiscard]] Result<ServerPlan> placed(const Launch& launch) const;

    // The context is each sequence's where the launch gives it so.
    [[nodiscard]] std::optional<ServerPlan> with_longest_context(Launch launch, std::uint64_t most) const;

    // With all of that settled.
    [[nodiscard]] Result<ServerPlan> settled(const Launch& launch) const;

    [[nodiscard]] const Machine& machine() const { return machine_; }
    [[nodiscard]] const Reserves& reserves() const { return reserves_; }

private:
    [[nodiscard]] Result<ServerPlan> charged(const llama_cuda::Settings& settings, const Placement& placement,
                                             Footprint footprint, Keeping keeping) const;
    [[nodiscard]] Result<ServerPlan> with_largest_context(Launch launch) const;
    [[nodiscard]] Result<ServerPlan> with_most_sequences(Launch launch) const;
    [[nodiscard]] Result<ServerPlan> keeping_the_most(const ServerPlan& least, const Launch& launch) const;

    const ServedModels* served_;
    const Site* site_;
    std::vector<Card> cards_;
    Machine machine_;
    Reserves reserves_;
};

}  // namespace loadproof::llama_server
