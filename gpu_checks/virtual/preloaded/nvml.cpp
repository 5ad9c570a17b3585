// NVML sees every GPU, whatever CUDA_VISIBLE_DEVICES says, and needs no context.
#include <nvml.h>

#include "books.hpp"

namespace loadproof::stand_in {
namespace {

std::uint32_t gpu_behind(nvmlDevice_t device) {
    return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(device) - 1);
}

template <class Value>
nvmlReturn_t answer(Value* place, std::type_identity_t<Value> value) {
    if (place == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
    *place = value;
    return NVML_SUCCESS;
}

nvmlReturn_t answer_text(char* place, unsigned length, const std::string& text) {
    if (place == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
    if (text.size() >= length) return NVML_ERROR_INSUFFICIENT_SIZE;
    place[text.copy(place, text.size())] = '\0';
    return NVML_SUCCESS;
}

template <class Work>
nvmlReturn_t about(nvmlDevice_t device, const Work& work) {
    const ledger::Reply reply = description_of(gpu_behind(device));
    return reply.status == ledger::Status::done ? work(reply) : NVML_ERROR_INVALID_ARGUMENT;
}

}  // namespace
}  // namespace loadproof::stand_in

using namespace loadproof::stand_in;
using loadproof::ledger::Reply;

const char* nvmlErrorString(nvmlReturn_t result) { return result == NVML_SUCCESS ? "Success" : "Not Supported"; }
nvmlReturn_t nvmlSystemGetDriverVersion(char* text, unsigned length) { return answer_text(text, length, "580.0"); }
nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) { return answer(version, 13'000); }
nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int* version) { return nvmlSystemGetCudaDriverVersion(version); }
nvmlReturn_t nvmlDeviceGetCount(unsigned* count) { return answer(count, description_of(0).gpu_count); }

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned gpu, nvmlDevice_t* device) {
    if (gpu >= description_of(0).gpu_count) return NVML_ERROR_INVALID_ARGUMENT;
    return answer(device, reinterpret_cast<nvmlDevice_t>(std::uintptr_t{gpu} + 1));
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
    for (unsigned gpu = 0, count = description_of(0).gpu_count; gpu < count; ++gpu) {
        if (loadproof::ledger::text_of(description_of(gpu).card.uuid) == uuid)
            return nvmlDeviceGetHandleByIndex(gpu, device);
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char* text, nvmlDevice_t* device) {
    const auto gpu = gpu_on_pci_bus(text);
    return gpu ? nvmlDeviceGetHandleByIndex(*gpu, device) : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned* gpu) {
    return about(device, [=](const Reply&) { return answer(gpu, gpu_behind(device)); });
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* text, unsigned length) {
    return about(device, [=](const Reply& it) { return answer_text(text, length, it.card.name.data()); });
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* text, unsigned length) {
    return about(device,
                 [=](const Reply& it) { return answer_text(text, length, loadproof::ledger::text_of(it.card.uuid)); });
}

nvmlReturn_t nvmlDeviceGetBrand(nvmlDevice_t device, nvmlBrandType_t* brand) {
    return about(device, [=](const Reply& it) {
        const bool is_a_geforce = std::string_view(it.card.name.data()).contains("GeForce");
        return answer(brand, is_a_geforce ? NVML_BRAND_GEFORCE : NVML_BRAND_NVIDIA);
    });
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
    return about(device, [=](const Reply& it) {
        CHECKED(answer(major, it.card.major));
        return answer(minor, it.card.minor);
    });
}

// The ledger does not give out who else uses a GPU.
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t /*device*/, unsigned* count,
                                                  nvmlProcessInfo_t* /*all*/) {
    return answer(count, 0);
}

nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t /*device*/, nvmlDevice_t /*peer*/, nvmlGpuP2PCapsIndex_t /*ability*/,
                                    nvmlGpuP2PStatus_t* status) {
    return answer(status, NVML_P2P_STATUS_NOT_SUPPORTED);
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t /*device*/, nvmlGpuFabricInfoV_t* fabric) {
    return answer(fabric, {.version = fabric->version, .state = NVML_GPU_FABRIC_STATE_NOT_SUPPORTED});
}

nvmlReturn_t nvmlSystemGetConfComputeState(nvmlConfComputeSystemState_t* state) { return answer(state, {}); }

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
    return about(device, [=](const Reply& it) {
        const std::uint64_t total = it.card.total_bytes;
        return answer(memory, {.total = total, .free = it.free_bytes, .used = total - it.free_bytes});
    });
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
    nvmlMemory_t plain{};
    CHECKED(nvmlDeviceGetMemoryInfo(device, &plain));
    return answer(memory, {.version = nvmlMemory_v2, .total = plain.total, .free = plain.free, .used = plain.used});
}
