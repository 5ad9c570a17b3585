#pragma once

#include "nights/state.hpp"

namespace loadproof::nights {

// Joins the states of shards, as if one run had met all their cases. What `into` has already keeps its folder and its
// first day. A finding that is new to it has no path yet.
[[nodiscard]] State merged(const std::vector<State>& shards, const State& into);

}  // namespace loadproof::nights
