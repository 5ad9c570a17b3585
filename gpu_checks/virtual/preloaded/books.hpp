// What every stand-in library shares. Each has its own copy, since each is linked on its own.
#pragma once

#include <atomic>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "ledger/client.hpp"
#include "other_calls.hpp"

namespace loadproof::stand_in {

using Books = ledger::Client<ledger::virtual_socket_variable>;

// Ends the rehearsal as `unavailable`, by that name.
inline void report_missing(std::string_view call) { Books::tell(ledger::Verb::missing_call, call); }

// So that a finding can say what a program read of its GPUs.
inline void note_reading(std::string_view call) { Books::tell(ledger::Verb::reading, call); }

// The driver exports these for the other libraries. Each gives false where the current GPU has no room.
extern "C" bool cuLoadproofLaunch(const void* call_site);
extern "C" bool cuLoadproofAllow(ledger::Overhead overhead, std::uint64_t bytes);

// For a thing that a program only hands back. No two are equal, and none is a special stream's small number.
template <class Handle>
Handle new_handle() {
    static constinit std::atomic<std::uintptr_t> last = 0x1000;
    return reinterpret_cast<Handle>(last += 16);
}

// Made-up, but the same in the driver and in NVML, which is how programs pair their devices.
inline constexpr const char* pci_bus_format = "%04x:%02x:%02x.0";
[[nodiscard]] constexpr unsigned pci_bus_of(std::uint32_t gpu) { return gpu + 1; }

[[nodiscard]] inline std::optional<std::uint32_t> gpu_on_pci_bus(const char* text) {
    const std::string_view address = text;
    const std::size_t end = address.rfind(':');
    unsigned bus = 0;
    if (end != std::string_view::npos && end >= 2) std::from_chars(&address[end - 2], &address[end], bus, 16);
    return bus == 0 ? std::nullopt : std::optional(bus - 1);
}

// By the ledger's number, which CUDA_VISIBLE_DEVICES does not change.
[[nodiscard]] inline ledger::Reply description_of(std::uint32_t gpu) {
    return Books::ask({.verb = ledger::Verb::describe, .block = {.gpu = gpu}});
}

}  // namespace loadproof::stand_in

// The driver and the runtime both say success with a zero.
#define CHECKED(call) \
    if (const auto result_of_call = (call); result_of_call != 0) return result_of_call
