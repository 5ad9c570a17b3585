// Rehearses the launch that a plan stands for, and says what the engine did.
#pragma once

#include "rehearse/supervisor.hpp"
#include "subjects/deployment.hpp"

namespace loadproof::rehearse {

[[nodiscard]] subjects::Observe observe_by_rehearsal(subjects::Judge judge, const std::string& program, Limits limits);

}  // namespace loadproof::rehearse
