// A finding, for someone who has never seen loadproof.
#pragma once

#include "runner/finding.hpp"

namespace loadproof::runner {

// One sentence. Nothing in it comes from the checkpoint but an architecture that we know.
[[nodiscard]] std::string summary_of(const Finding& finding);

// "12 cases failed so, and at worst it gave 5.6% too much".
[[nodiscard]] std::string impact_in_words(const Finding& finding);

// "on Qwen/Qwen3-8B it gave 4.00 GiB, where 4.50 GiB is right". The finding has a harm.
[[nodiscard]] std::string harm_in_words(const Finding& finding);

// "`subfolder`: a shard lies in a subfolder", for each.
[[nodiscard]] std::vector<std::string> meanings_of(const Traits& traits);

// The few bytes, keys and settings that make the case fail. They are not yet fit to print.
[[nodiscard]] std::vector<std::string> evidence_of(const Finding& finding);

// A line for each part of it that is not the plainest, after one for its memory.
[[nodiscard]] std::vector<std::string> machine_in_words(const cases::PhysicalMachine& machine);

}  // namespace loadproof::runner
