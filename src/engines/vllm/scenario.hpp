#pragma once

#include "engines/vllm/planner.hpp"

namespace loadproof::vllm {

struct Rank {
    ReservedCard gpu;
    Allowances allowances;
    std::size_t stage = 0;
};

// The launch, if the allowances come out at one of their ends. It points into its arguments.
class Scenario {
public:
    Scenario(const ServePlan& plan, const PagedCache& cache, std::span<const Rank> ranks, End end);

    [[nodiscard]] Bytes smallest_budget() const { return std::ranges::min(budgets_); }
    [[nodiscard]] std::uint64_t blocks() const;

    // Zero where the longest is wanted and none starts.
    [[nodiscard]] std::uint64_t length() const;

    // Whether each GPU has vLLM's share free as it starts, and room for what it then takes beside that.
    [[nodiscard]] bool has_its_share() const { return has_its_share_; }
    [[nodiscard]] bool has_room_beside_its_share() const { return has_room_beside_its_share_; }

    // For requests of that length. The host is judged only where it is given.
    [[nodiscard]] Result<Plan> charged(std::uint64_t length, const std::optional<Host>& host) const;

private:
    const ServePlan* plan_;
    const PagedCache* cache_;
    std::span<const Rank> ranks_;
    End end_;
    std::vector<Device> devices_;
    std::vector<Bytes> budgets_;
    bool has_its_share_ = true;
    bool has_room_beside_its_share_ = true;
};

// What vLLM leaves alone of a GPU: all that is taken outside its share. On an integrated one that includes the host's.
[[nodiscard]] Bytes outside_the_share(const Rank& rank, const HostNeeds& host, End end);

}  // namespace loadproof::vllm
