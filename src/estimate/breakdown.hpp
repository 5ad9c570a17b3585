#pragma once

#include <map>

#include "checkpoint/checkpoint.hpp"
#include "model/tensor_roles.hpp"

namespace loadproof {

struct Share {
    Bytes bytes;
    std::optional<std::uint64_t> parameters = 0;  // Null where the storage hides them.
};

// `tensor_bytes`, divided in two ways.
struct Breakdown {
    Share all;
    std::map<std::string_view, Share> by_type;
    std::map<Role, Share> by_role;

    // The files of all that are added must be known not to overflow.
    void add(const Checkpoint& checkpoint);
};

}  // namespace loadproof
