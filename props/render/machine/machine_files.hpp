// The parts of a machine's image. Paths are from the root, with no slash in front.
#pragma once

#include "render/image.hpp"

namespace loadproof::cases {

[[nodiscard]] std::string meminfo_of(const PhysicalMachine& machine);

// As the kernel lists nodes: all of them, or those that a cpuset leaves.
[[nodiscard]] std::string online_nodes_of(const PhysicalMachine& machine);
[[nodiscard]] std::string allowed_nodes_of(const PhysicalMachine& machine);

// Gives their lines of mountinfo.
[[nodiscard]] std::string add_cgroups(Image& image, const PhysicalMachine& machine);

}  // namespace loadproof::cases
