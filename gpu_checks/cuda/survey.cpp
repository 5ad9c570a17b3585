#include <bit>

#include "driver.hpp"
#include "verify/real_gpus.hpp"

namespace loadproof::gpu {
namespace {

Result<ledger::Gpu> survey(const Driver& cuda, int number, Gpu& opened) {
    CUdevice device = 0;
    CUuuid uuid{};
    TRY(cuda.check(cuda.cuDeviceGet(&device, number), "get the device"));
    TRY(cuda.check(cuda.cuDeviceGetUuid(&uuid, device), "read the device's UUID"));
    const auto attribute = [&](CUdevice_attribute which) -> Result<int> {
        int value = 0;
        TRY(cuda.check(cuda.cuDeviceGetAttribute(&value, which, device), "read a device attribute"));
        return value;
    };
    const Bytes free = TRY(opened.free_memory());
    const int major = TRY(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
    const int minor = TRY(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    const int multiprocessors = TRY(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    const DeviceFacts& facts = opened.facts();
    const Card card{facts.name, facts.total, {major, minor}, multiprocessors, facts.is_integrated};
    return ledger::Gpu{{.card = card, .reserve = facts.total.minus_or_zero(free)}, std::bit_cast<ledger::Uuid>(uuid)};
}

}  // namespace

std::expected<RealGpus, Unavailable> survey_real_gpus() {
    const Driver cuda = TRY(Driver::load());
    RealGpus found;
    for (int number = 0; std::cmp_less(number, most_gpus); ++number) {
        const auto opened = open_cuda_device(number);
        if (!opened && number > 0 && opened.error().cause == "no_device") break;
        if (!opened) return std::unexpected(opened.error());
        const Result<ledger::Gpu> gpu = survey(cuda, number, **opened);
        if (!gpu) return std::unexpected(Unavailable{"driver_error", gpu.error().message});
        found.gpus.push_back(*gpu);
        found.are_stand_ins = (*opened)->facts().is_double;
    }
    return found;
}

}  // namespace loadproof::gpu
