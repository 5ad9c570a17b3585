#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <tuple>

#include "engines/banks/loader.hpp"
#include "estimate/estimate.hpp"
#include "verify/device.hpp"

namespace loadproof::gpu {

// Watches experts on their way into the banks, and afterwards moves some from every bank through the device.
class ExpertAudit final : public ExpertReader {
public:
    using Progress = std::function<void(std::uint64_t bytes_read)>;

    ExpertAudit(Source& source, const Estimate& estimate, Progress progress)
        : stored_(source, estimate),
          banks_(estimate.banks ? &*estimate.banks : nullptr),
          progress_(std::move(progress)) {}

    // A hole reads as zeros, where a misplaced copy would compare equal, so those are stamped with a pattern.
    [[nodiscard]] Result<void> read(const Piece& piece, const PieceAddress& address, std::span<char> into) override;

    struct Moved {
        std::uint64_t experts = 0;        // Through a device slot.
        std::optional<Bytes> least_free;  // On the device, after any of them had been sent.
    };

    // Gives `mismatch` for an expert that is not as it was read.
    [[nodiscard]] Result<Moved> check(const Loaded& loaded, Gpu* device) const;

private:
    [[nodiscard]] bool is_sampled(std::uint64_t expert) const;
    [[nodiscard]] bool is_as_read(const LoadedBank& bank, std::uint64_t expert, std::span<const char> slot) const;

    StoredExpertReader stored_;
    const Banks* banks_;
    Progress progress_;
    std::uint64_t bytes_read_ = 0;
    std::map<std::tuple<std::size_t, std::size_t, std::size_t, std::uint64_t>, std::size_t> digests_;
};

}  // namespace loadproof::gpu
