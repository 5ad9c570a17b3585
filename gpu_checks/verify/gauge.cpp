#include <dlfcn.h>

#include <bit>

#include "verify/real_gpus.hpp"

namespace loadproof::gpu {

std::optional<Gauge> Gauge::of(const std::vector<ledger::Gpu>& gpus) {
    void* nvml = ::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (nvml == nullptr) return std::nullopt;
    Gauge gauge;
    const auto start = std::bit_cast<int (*)()>(::dlsym(nvml, "nvmlInit_v2"));
    const auto find = std::bit_cast<int (*)(const char*, void**)>(::dlsym(nvml, "nvmlDeviceGetHandleByUUID"));
    gauge.read_memory_ = std::bit_cast<decltype(read_memory_)>(::dlsym(nvml, "nvmlDeviceGetMemoryInfo"));
    if (start == nullptr || find == nullptr || gauge.read_memory_ == nullptr || start() != 0) return std::nullopt;

    for (const ledger::Gpu& gpu : gpus) {
        void*& device = gauge.devices_.emplace_back();
        Memory memory;
        if (find(ledger::text_of(gpu.uuid).c_str(), &device) != 0 || gauge.read_memory_(device, &memory) != 0)
            return std::nullopt;
    }
    gauge.peaks_.resize(gpus.size());
    gauge.sample();
    gauge.baselines_ = gauge.peaks_;
    return gauge;
}

void Gauge::sample() {
    for (std::size_t gpu = 0; gpu < devices_.size(); ++gpu) {
        Memory memory;
        const std::optional<Bytes> used =
            read_memory_(devices_[gpu], &memory) == 0 ? Bytes::of(memory.used) : std::nullopt;
        if (!used) has_missed_a_sample_ = true;
        peaks_[gpu] = std::max(peaks_[gpu], used.value_or(0_B));
    }
}

std::vector<Bytes> Gauge::peaks() const {
    if (has_missed_a_sample_) return {};
    std::vector<Bytes> peaks = peaks_;
    for (std::size_t gpu = 0; gpu < peaks.size(); ++gpu) peaks[gpu] = peaks[gpu].minus_or_zero(baselines_[gpu]);
    return peaks;
}

}  // namespace loadproof::gpu
