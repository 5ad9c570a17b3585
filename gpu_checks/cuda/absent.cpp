#include "verify/real_gpus.hpp"

namespace loadproof::gpu {

std::expected<std::unique_ptr<Gpu>, Unavailable> open_cuda_device(int /*number*/) {
    return std::unexpected(Unavailable{
        "no_toolkit",
        "this loadproof was built without the CUDA Toolkit's cuda.h; install the toolkit and build it again"});
}

std::expected<RealGpus, Unavailable> survey_real_gpus() { return std::unexpected(open_cuda_device(0).error()); }

}  // namespace loadproof::gpu
