// NVML sees every GPU, whatever CUDA_VISIBLE_DEVICES says, and needs no context.
#include <nvml.h>

#include "books.hpp"

namespace loadproof::stand_in {
namespace {

// A handle is a GPU's number from 1. That of its MIG slice has this added.
constexpr std::uintptr_t slice_bit = 0x1000;

std::uint32_t gpu_behind(nvmlDevice_t device) {
    return static_cast<std::uint32_t>((reinterpret_cast<std::uintptr_t>(device) & ~slice_bit) - 1);
}

bool is_of_a_slice(nvmlDevice_t device) { return (reinterpret_cast<std::uintptr_t>(device) & slice_bit) != 0; }

nvmlDevice_t slice_of(nvmlDevice_t device) {
    return reinterpret_cast<nvmlDevice_t>(reinterpret_cast<std::uintptr_t>(device) | slice_bit);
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

const char* nvmlErrorString(nvmlReturn_t result) {
    if (result == NVML_ERROR_NO_PERMISSION) return "Insufficient Permissions";
    return result == NVML_SUCCESS ? "Success" : "Not Supported";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* text, unsigned length) { return answer_text(text, length, "580.0"); }
nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) { return answer(version, 13'000); }
nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int* version) { return nvmlSystemGetCudaDriverVersion(version); }

nvmlReturn_t nvmlDeviceGetCount(unsigned* count) {
    note_reading("nvmlDeviceGetCount");
    return answer(count, description_of(0).gpu_count);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned gpu, nvmlDevice_t* device) {
    if (gpu >= description_of(0).gpu_count) return NVML_ERROR_INVALID_ARGUMENT;
    return answer(device, reinterpret_cast<nvmlDevice_t>(std::uintptr_t{gpu} + 1));
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
    for (unsigned gpu = 0, count = description_of(0).gpu_count; gpu < count; ++gpu) {
        const loadproof::ledger::CardFacts card = description_of(gpu).card;
        if (loadproof::ledger::text_of(card.uuid) == uuid) return nvmlDeviceGetHandleByIndex(gpu, device);
        if (!card.is_a_slice() || loadproof::ledger::text_of_a_slice(card.uuid) != uuid) continue;
        CHECKED(nvmlDeviceGetHandleByIndex(gpu, device));
        return answer(device, slice_of(*device));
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
    note_reading("nvmlDeviceGetName");
    return about(device, [=](const Reply& it) {
        const std::string name = it.card.name.data();
        const bool is_the_parent = it.card.is_a_slice() && !is_of_a_slice(device);
        return answer_text(text, length, is_the_parent ? name.substr(0, name.find(" MIG ")) : name);
    });
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* text, unsigned length) {
    using namespace loadproof::ledger;
    return about(device, [=](const Reply& it) {
        return answer_text(text, length, is_of_a_slice(device) ? text_of_a_slice(it.card.uuid) : text_of(it.card.uuid));
    });
}

nvmlReturn_t nvmlDeviceGetPciInfo(nvmlDevice_t device, nvmlPciInfo_t* bus) {
    return about(device, [=](const Reply&) {
        nvmlPciInfo_t facts{.bus = pci_bus_of(gpu_behind(device)) % 256};
        (void)std::snprintf(std::data(facts.busIdLegacy), sizeof facts.busIdLegacy, pci_bus_format, 0U, facts.bus, 0U);
        (void)std::snprintf(std::data(facts.busId), sizeof facts.busId, "00000000:%02X:00.0", facts.bus);
        return answer(bus, facts);
    });
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* now, unsigned* pending) {
    return about(device, [=](const Reply& it) {
        if (!it.card.is_a_slice()) return NVML_ERROR_NOT_SUPPORTED;
        CHECKED(answer(now, NVML_DEVICE_MIG_ENABLE));
        return answer(pending, NVML_DEVICE_MIG_ENABLE);
    });
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) {
    return about(device, [=](const Reply& it) { return answer(count, it.card.is_a_slice() ? 7 : 0); });
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned number, nvmlDevice_t* slice) {
    return about(device, [=](const Reply& it) {
        if (!it.card.is_a_slice()) return NVML_ERROR_NOT_SUPPORTED;
        return number == 0 ? answer(slice, slice_of(device)) : NVML_ERROR_NOT_FOUND;
    });
}

nvmlReturn_t nvmlDeviceIsMigDeviceHandle(nvmlDevice_t device, unsigned* is_one) {
    return answer(is_one, is_of_a_slice(device) ? 1 : 0);
}

nvmlReturn_t nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvmlDevice_t slice, nvmlDevice_t* device) {
    return is_of_a_slice(slice) ? nvmlDeviceGetHandleByIndex(gpu_behind(slice), device) : NVML_ERROR_INVALID_ARGUMENT;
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
    note_reading("nvmlDeviceGetMemoryInfo");
    return about(device, [=](const Reply& it) {
        const bool is_the_parent = it.card.is_a_slice() && !is_of_a_slice(device);
        if (it.card.is_integrated) return NVML_ERROR_NOT_SUPPORTED;
        if (is_the_parent && it.card.is_parent_hidden) return NVML_ERROR_NO_PERMISSION;
        const std::uint64_t used = it.card.total_bytes - it.free_bytes + it.card.driver_bytes;
        const std::uint64_t total = is_the_parent ? it.card.parent_bytes : it.card.total_bytes + it.card.driver_bytes;
        return answer(memory, {.total = total, .free = total - used, .used = used});
    });
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
    nvmlMemory_t plain{};
    CHECKED(nvmlDeviceGetMemoryInfo(device, &plain));
    const std::uint64_t reserved = description_of(gpu_behind(device)).card.driver_bytes;
    return answer(memory, {.version = nvmlMemory_v2,
                           .total = plain.total,
                           .reserved = reserved,
                           .free = plain.free,
                           .used = plain.used - reserved});
}
