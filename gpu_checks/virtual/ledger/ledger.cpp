#include "ledger/ledger.hpp"

#include <ranges>

namespace loadproof::ledger {
namespace {

static_assert(ledger::most_gpus == loadproof::most_gpus);

constexpr std::size_t largest_kept = 5;

// A driver packs requests of up to 1 MiB into shared granules, and stream-ordered ones into a pool that grows by steps.
constexpr std::uint64_t alignment = 512;
constexpr std::uint64_t largest_packed = granule / 2;
constexpr std::uint64_t ordered_pool_step = 16 * granule;

// The card holds an entry of 8 bytes for each 4 KiB page that it maps of the host's memory.
constexpr std::uint64_t host_bytes_per_mapping_byte = 512;

// A program can ask for any number. One that no Bytes holds is shown as the largest that does.
Bytes at_most_the_limit(std::uint64_t count) { return Bytes::of(std::min(count, Bytes::limit - 1)).value(); }

std::uint64_t rounded_up_to(std::uint64_t unit, std::uint64_t bytes) {
    return at_most_the_limit(bytes).divided_up(unit).count() * unit;
}

std::uint64_t in_granules(std::uint64_t bytes) { return rounded_up_to(granule, bytes); }

std::uint64_t step_for(const Block& block) { return block.kind == Kind::stream_ordered ? ordered_pool_step : granule; }

Holding holding_of(const Block& block) { return {at_most_the_limit(block.bytes), block.kind}; }

bool are_freed_alike(Kind left, Kind right) {
    return left == right || (!is_on_the_host(left) && !is_on_the_host(right));
}

// The entry, among some that are keyed by address and do not overlap, that has a byte in this range.
template <class Entries>
std::optional<Block> overlapping(const Entries& entries, std::uint64_t address, std::uint64_t bytes) {
    const auto after = entries.upper_bound(address);
    if (after != entries.begin()) {
        const Block& before = std::prev(after)->second.block;
        if (address - before.address < before.bytes) return before;
    }
    if (after != entries.end() && after->first - address < bytes) return after->second.block;
    return std::nullopt;
}

}  // namespace

std::string_view name_of(Kind kind) {
    return std::to_array<std::string_view>(
               {"plain", "pitched", "managed", "stream_ordered", "virtual_memory", "pinned", "registered", "allowance"})
        .at(std::to_underlying(kind));
}

Ledger::Ledger(std::vector<Gpu> gpus, Role role, Observer observer)
    : gpus_(std::move(gpus)),
      role_(role),
      observer_(std::move(observer)),
      accounts_(gpus_.size()),
      live_(gpus_.size()) {}

void Ledger::attach(Process process, std::uint32_t gpu) {
    const bool is_new = processes_[process].attached.insert(gpu).second;
    if (is_new) ++live_.at(gpu).processes;
}

void Ledger::detach(Process process, std::uint32_t gpu) {
    Holdings& holdings = processes_[process];
    const auto is_there = [gpu](const auto& item) {
        return item.second.block.gpu == gpu && !is_on_the_host(item.second.block.kind);
    };
    if (std::ranges::any_of(holdings.blocks, is_there) || std::ranges::any_of(holdings.physical, is_there)) return;
    live_.at(gpu).processes -= holdings.attached.erase(gpu);
}

Bytes Ledger::uncharged_on(std::uint32_t gpu) const {
    const Bytes room = live_.at(gpu).processes > 0 ? gpus_[gpu].room()
                                                   : gpus_[gpu].card.memory.minus_or_zero(gpus_[gpu].of_neighbours);
    return room.minus_or_zero(at_most_the_limit(live_[gpu].charged));
}

Bytes Ledger::free_on(std::uint32_t gpu) const {
    return uncharged_on(gpu).minus_or_zero(at_most_the_limit(live_[gpu].managed));
}

Bytes Ledger::held_on_gpus() const {
    Tally held;
    for (const Live& live : live_) held += at_most_the_limit(live.asked);
    return held.bytes().value_or(at_most_the_limit(Bytes::limit));
}

Bytes Ledger::held_of_the_host() const {
    if (gpus_.front().card.is_integrated) return at_most_the_limit(live_.front().charged);
    std::uint64_t held = pinned_;
    for (std::uint32_t gpu = 0; gpu < gpus_.size(); ++gpu)
        held += at_most_the_limit(live_[gpu].managed).minus_or_zero(uncharged_on(gpu)).count();
    return at_most_the_limit(held);
}

std::vector<Block> Ledger::blocks_on_the_host(Process process) const {
    std::vector<Block> blocks;
    if (!processes_.contains(process)) return blocks;
    for (const Entry& entry : processes_.at(process).blocks | std::views::values) {
        if (is_on_the_host(entry.block.kind) || entry.block.kind == Kind::managed) blocks.push_back(entry.block);
    }
    return blocks;
}

Status Ledger::allocate(Process process, const Block& block) {
    Holdings& holdings = processes_[process];
    if (overlapping(holdings.blocks, block.address, block.bytes)) return Status::invalid;
    const auto entry = book(process, block);
    if (!entry) return entry.error();
    holdings.blocks.emplace(block.address, *entry);
    return Status::done;
}

std::optional<Block> Ledger::free(Process process, std::uint64_t address, Kind kind) {
    Holdings& holdings = processes_[process];
    auto& blocks = holdings.blocks;
    const auto found = blocks.find(address);
    if (found == blocks.end() || !are_freed_alike(found->second.block.kind, kind)) return std::nullopt;
    const Entry entry = blocks.extract(found).mapped();
    give_back(holdings, entry);
    return entry.block;
}

Status Ledger::create(Process process, std::uint64_t handle, const Block& block) {
    Holdings& holdings = processes_[process];
    if (holdings.handles.contains(handle)) return Status::invalid;
    const auto entry = book(process, block);
    if (!entry) return entry.error();
    holdings.handles.emplace(handle, entry->serial);
    holdings.physical.emplace(entry->serial, Physical{block});
    return Status::done;
}

Status Ledger::map(Process process, std::uint64_t handle, std::uint64_t address, std::uint64_t bytes) {
    Holdings& holdings = processes_[process];
    const auto known = holdings.handles.find(handle);
    if (known == holdings.handles.end()) return Status::invalid;
    Physical& physical = holdings.physical.at(known->second);
    if (bytes == 0 || bytes > physical.block.bytes) return Status::invalid;
    if (overlapping(holdings.mappings, address, bytes)) return Status::invalid;

    ++physical.references;
    const Block mapped{.kind = physical.block.kind, .gpu = physical.block.gpu, .address = address, .bytes = bytes};
    holdings.mappings.emplace(address, Entry{mapped, known->second});
    return Status::done;
}

Status Ledger::unmap(Process process, std::uint64_t address, std::uint64_t bytes) {
    Holdings& holdings = processes_[process];

    // The range may hold many mappings, but no gap and no part of one.
    std::vector<std::uint64_t> starts;
    std::uint64_t covered = 0;
    while (covered < bytes && holdings.mappings.contains(address + covered)) {
        starts.push_back(address + covered);
        covered += holdings.mappings.at(starts.back()).block.bytes;
    }
    if (starts.empty() || covered != bytes) return Status::invalid;

    for (const std::uint64_t start : starts) drop_reference(holdings, holdings.mappings.extract(start).mapped().serial);
    return Status::done;
}

Status Ledger::release(Process process, std::uint64_t handle) {
    Holdings& holdings = processes_[process];
    const auto known = holdings.handles.extract(handle);
    if (known.empty()) return Status::invalid;
    drop_reference(holdings, known.mapped());
    return Status::done;
}

Status Ledger::allow(Process process, std::uint32_t gpu, Overhead overhead, std::uint64_t bytes) {
    attach(process, gpu);
    if (bytes > uncharged_on(gpu).count()) {
        note_refusal({.kind = Kind::allowance, .gpu = gpu, .bytes = bytes});
        return Status::out_of_memory;
    }
    processes_[process].allowed[{gpu, overhead}] += bytes;
    live_[gpu].charged += bytes;
    Bytes& peak = accounts_[gpu].peak_allowances.at(std::to_underlying(overhead));
    peak = std::max(peak, at_most_the_limit(live_[gpu].allowed[overhead] += bytes));
    raise_peaks(gpu);
    return Status::done;
}

void Ledger::disallow(Process process, std::uint32_t gpu, Overhead overhead, std::uint64_t bytes) {
    std::uint64_t& held = processes_[process].allowed[{gpu, overhead}];
    bytes = std::min(bytes, held);
    held -= bytes;
    live_.at(gpu).charged -= bytes;
    live_[gpu].allowed[overhead] -= bytes;
}

void Ledger::destroy_context(Process process, std::uint64_t context) {
    Holdings& holdings = processes_[process];
    std::erase_if(holdings.blocks, [&](const auto& item) {
        const bool is_its = item.second.block.context == context;
        if (is_its) give_back(holdings, item.second);
        return is_its;
    });
}

void Ledger::end(Process process) {
    Holdings& holdings = processes_[process];
    for (const Entry& entry : holdings.blocks | std::views::values) give_back(holdings, entry);
    for (const auto& [serial, physical] : holdings.physical) give_back(holdings, {physical.block, serial});
    for (const auto& [of, bytes] : holdings.allowed) disallow(process, of.first, of.second, bytes);
    for (const std::uint32_t gpu : holdings.attached) --live_[gpu].processes;
    processes_.erase(process);
}

void Ledger::note_refusal(const Block& block) {
    Account& account = accounts_.at(block.gpu);
    account.last_refusal = {holding_of(block), free_on(block.gpu)};
    ++account.refusals;
    tell(Event::Act::refused, {block});
}

std::optional<Block> Ledger::find(Process process, std::uint64_t address) const {
    const auto holdings = processes_.find(process);
    if (holdings == processes_.end()) return std::nullopt;
    if (const auto block = overlapping(holdings->second.blocks, address, 1)) return block;
    return overlapping(holdings->second.mappings, address, 1);
}

// An integrated card has no other memory to move it to.
bool Ledger::can_be_moved_out(const Block& block) const {
    return block.kind == Kind::managed && !gpus_[block.gpu].card.is_integrated;
}

// No small block lies across two granules, so each takes its share of one that holds as many of its size as fit.
std::uint64_t Ledger::packed_bytes_of(const Block& block) const {
    const std::uint64_t aligned = rounded_up_to(alignment, block.bytes);
    if (block.kind == Kind::stream_ordered) return aligned;
    const bool is_packed = block.bytes <= largest_packed && !is_on_the_host(block.kind) && !can_be_moved_out(block);
    return is_packed ? at_most_the_limit(granule).divided_up(granule / aligned).count() : 0;
}

std::uint64_t Ledger::charge_for(const Block& block, std::uint64_t packed_beside_it) const {
    if (can_be_moved_out(block)) return 0;
    if (is_on_the_host(block.kind))
        return gpus_[block.gpu].card.is_integrated ? block.bytes : block.bytes / host_bytes_per_mapping_byte;
    const std::uint64_t packed = packed_bytes_of(block);
    if (packed == 0) return in_granules(block.bytes);
    return rounded_up_to(step_for(block), packed_beside_it + packed) - rounded_up_to(step_for(block), packed_beside_it);
}

std::expected<Ledger::Entry, Status> Ledger::book(Process process, const Block& block) {
    if (block.bytes == 0) return std::unexpected(Status::invalid);
    if (!is_on_the_host(block.kind)) attach(process, block.gpu);
    Live& live = live_.at(block.gpu);
    std::uint64_t& of_its_side = is_on_the_host(block.kind) ? pinned_ : live.asked;
    std::uint64_t& packed = processes_[process].packed[{block.gpu, step_for(block)}];
    const std::uint64_t charge = charge_for(block, packed);
    const bool lacks_room = role_ == Role::decides && charge > uncharged_on(block.gpu).count();
    if (lacks_room || block.bytes >= Bytes::limit - of_its_side) {
        note_refusal(block);
        return std::unexpected(Status::out_of_memory);
    }

    of_its_side += block.bytes;
    packed += packed_bytes_of(block);
    live.charged += charge;
    if (can_be_moved_out(block)) live.managed += in_granules(block.bytes);
    if (block.kind == Kind::virtual_memory) live.pool += block.bytes;
    if (!is_on_the_host(block.kind)) live.holdings.insert(holding_of(block));
    raise_peaks(block.gpu);

    const Entry entry{block, ++last_serial_};
    tell(Event::Act::allocated, entry);
    return entry;
}

void Ledger::give_back(Holdings& holdings, const Entry& entry) {
    const Block& block = entry.block;
    Live& live = live_[block.gpu];
    (is_on_the_host(block.kind) ? pinned_ : live.asked) -= block.bytes;
    std::uint64_t& packed = holdings.packed[{block.gpu, step_for(block)}];
    packed -= packed_bytes_of(block);
    live.charged -= charge_for(block, packed);
    if (can_be_moved_out(block)) live.managed -= in_granules(block.bytes);
    if (block.kind == Kind::virtual_memory) live.pool -= block.bytes;
    if (!is_on_the_host(block.kind)) live.holdings.erase(live.holdings.find(holding_of(block)));
    tell(Event::Act::freed, entry);
}

void Ledger::drop_reference(Holdings& holdings, std::uint64_t serial) {
    if (--holdings.physical.at(serial).references > 0) return;
    give_back(holdings, {holdings.physical.extract(serial).mapped().block, serial});
}

void Ledger::raise_peaks(std::uint32_t gpu) {
    const Live& live = live_[gpu];
    Account& account = accounts_[gpu];
    account.peak_pool = std::max(account.peak_pool, at_most_the_limit(live.pool));
    peak_pinned_ = std::max(peak_pinned_, at_most_the_limit(pinned_));
    account.peak_managed = std::max(account.peak_managed, at_most_the_limit(live.managed));
    const std::uint64_t managed_here = std::min(live.managed, uncharged_on(gpu).count());
    account.peak_charged = std::max(account.peak_charged, at_most_the_limit(live.charged + managed_here));
    if (live.asked <= account.peak.count()) return;

    account.peak = at_most_the_limit(live.asked);
    account.largest_at_peak.clear();
    for (const Holding& holding : live.holdings | std::views::take(largest_kept))
        account.largest_at_peak.push_back(holding);
}

void Ledger::tell(Event::Act act, const Entry& entry) const {
    if (!observer_) return;
    const std::uint64_t live_bytes = is_on_the_host(entry.block.kind) ? pinned_ : live_[entry.block.gpu].asked;
    observer_({.act = act, .block = entry.block, .serial = entry.serial, .live_bytes = live_bytes});
}

}  // namespace loadproof::ledger
