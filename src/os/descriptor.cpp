#include "os/descriptor.hpp"

namespace loadproof {

Descriptor::~Descriptor() {
    if (number_ >= 0) ::close(number_);
}

}  // namespace loadproof
