#include "verify/expert_audit.hpp"

#include <cstring>
#include <set>

#include "render/pattern.hpp"
#include "verify/host_memory.hpp"

namespace loadproof::gpu {
namespace {

bool is_all_zeros(std::span<const char> bytes) {
    return bytes.empty() ||
           (bytes.front() == 0 && std::memcmp(bytes.data(), bytes.subspan(1).data(), bytes.size() - 1) == 0);
}

std::size_t digest_of(std::span<const char> bytes) {
    return std::hash<std::string_view>{}({bytes.data(), bytes.size()});
}

// It comes back in small parts, since the plan has not been charged for a buffer.
Result<bool> survives_round_trip(Gpu& device, std::uint64_t address, std::span<const char> sent,
                                 ExpertAudit::Moved& moved) {
    constexpr std::size_t step = std::size_t{4} << 20U;
    TRY(device.upload(address, sent));
    const Bytes free = TRY(device.free_memory());
    moved.least_free = std::min(moved.least_free.value_or(free), free);
    std::vector<char> back;
    for (std::size_t done = 0; done < sent.size(); done += step) {
        back.assign(std::min(step, sent.size() - done), 0);
        TRY(device.download(address + done, back));
        if (std::memcmp(back.data(), &sent[done], back.size()) != 0) return false;
    }
    return true;
}

}  // namespace

bool ExpertAudit::is_sampled(std::uint64_t expert) const {
    return expert == 0 || expert == banks_->experts / 2 || expert == banks_->experts - 1;
}

Result<void> ExpertAudit::read(const Piece& piece, const PieceAddress& address, std::span<char> into) {
    TRY(unless_interrupted());
    TRY(stored_.read(piece, address, into));
    const auto& [layer, component, part, expert] = address;
    if (is_all_zeros(into))
        cases::write_pattern(cases::pattern_key(layer, component, part), expert * into.size(), into);
    if (is_sampled(expert)) digests_[{layer, component, part, expert}] = digest_of(into);
    progress_(bytes_read_ += into.size());
    return {};
}

bool ExpertAudit::is_as_read(const LoadedBank& bank, std::uint64_t expert, std::span<const char> slot) const {
    const std::vector<Piece>& pieces = banks_->layers[bank.layer].banks[bank.component].pieces;
    for (std::size_t part = 0; part < pieces.size(); ++part) {
        const std::size_t length = pieces[part].expert_bytes.count();
        const auto digest = digests_.find({bank.layer, bank.component, part, expert});
        if (digest == digests_.end() || length > slot.size() || digest->second != digest_of(slot.first(length)))
            return false;
        slot = slot.subspan(length);
    }
    return true;
}

Result<ExpertAudit::Moved> ExpertAudit::check(const Loaded& loaded, Gpu* device) const {
    Moved moved;
    for (const LoadedBank& bank : loaded.banks) {
        const std::size_t stride = bank.memory.size() / banks_->experts;
        for (const std::uint64_t expert : std::set<std::uint64_t>{0, banks_->experts / 2, banks_->experts - 1}) {
            const auto changed = [&](std::string_view where) {
                return Refused({.code = Code::mismatch,
                                .message = fmt::format("expert {} of blk.{}.{} changed {}", expert,
                                                       banks_->layers[bank.layer].block,
                                                       banks_->components[bank.component].name, where)});
            };
            TRY(unless_interrupted());
            std::span<const char> slot = bank.memory.subspan(expert * stride, stride);
            if (!is_as_read(bank, expert, slot)) return changed("between the checkpoint and its bank");
            if (device == nullptr || loaded.slot_caches.empty()) continue;

            if (!bank.is_pinned && !loaded.staging.empty()) {
                const std::span<char> row = loaded.staging[bank.component].last(stride);
                std::ranges::copy(slot, row.begin());
                slot = row;
            }
            const DeviceBlock& cache = loaded.slot_caches[bank.component];
            const std::uint64_t slot_bytes = banks_->components[bank.component].widest_stride.count();
            const std::uint64_t address = cache.address + (expert % (cache.bytes.count() / slot_bytes) * slot_bytes);
            if (!TRY(survives_round_trip(*device, address, slot, moved)))
                return changed("on its way through the device");
            ++moved.experts;
        }
    }
    return moved;
}

}  // namespace loadproof::gpu
