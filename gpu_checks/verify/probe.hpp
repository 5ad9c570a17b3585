// This machine, where flags leave it open.
#pragma once

#include "machine/machine_flags.hpp"
#include "verify/real_gpus.hpp"

namespace loadproof::gpu {

// The host, and the one GPU that the flags select. What cannot be probed stays unknown.
[[nodiscard]] Machine with_one_gpu_probed(Machine stated, const MachineFlags& flags);

// The host and these real GPUs, with no more memory than was stated.
[[nodiscard]] std::expected<Machine, std::string> with_real_gpus(Machine stated, const MachineFlags& flags,
                                                                 const RealGpus& real);

// The stated GPUs, or else all of this machine's.
[[nodiscard]] std::expected<Machine, std::string> with_all_gpus_probed(Machine stated, const MachineFlags& flags);

}  // namespace loadproof::gpu
