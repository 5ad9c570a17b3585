// Who holds what on each GPU. It does no I/O, so a model can be run beside it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ledger/protocol.hpp"
#include "machine/cards.hpp"

namespace loadproof::ledger {

// Its reserve is taken while any process has a context there.
struct Gpu : ReservedCard {
    Uuid uuid{};
    Bytes of_neighbours;  // The part of the reserve that is taken even before that.
    Bytes of_the_driver;  // NVML's total has this too, and CUDA's does not.
    int speed = 0;        // CUDA numbers the fastest first, and those that are alike as on the bus.

    // Of a MIG slice: the memory of the whole card, and whether NVML may not read that.
    Bytes parent_memory;
    bool is_parent_hidden = false;
};

using Allowances = std::array<Bytes, overhead_names.size()>;

struct Holding {
    Bytes bytes;
    Kind kind{};

    auto operator<=>(const Holding&) const = default;
};

struct Refusal {
    Holding asked;
    Bytes free;
};

// What one GPU went through.
struct Account {
    Bytes peak;          // Of the bytes that were asked for.
    Bytes peak_pool;     // Of those from the virtual-memory calls.
    Bytes peak_managed;  // Of those that CUDA may move to the host.
    Bytes peak_charged;  // Of what the card gave for them, for mapping the host's memory, and as allowances.
    Allowances peak_allowances;
    std::vector<Holding> largest_at_peak;
    std::optional<Refusal> last_refusal;
    std::uint64_t refusals = 0;
};

using Process = std::uint64_t;

struct Event {
    enum class Act : std::uint8_t { allocated, freed, refused };

    Act act{};
    Block block;
    std::uint64_t serial = 0;      // The same for an allocation and its end.
    std::uint64_t live_bytes = 0;  // Afterwards: on that GPU, or pinned.
};

// A real GPU makes its own decisions, and its ledger only records them.
enum class Role : std::uint8_t { decides, records };

class Ledger {
public:
    using Observer = std::function<void(const Event&)>;

    Ledger(std::vector<Gpu> gpus, Role role, Observer observer = {});

    void attach(Process process, std::uint32_t gpu);
    void detach(Process process, std::uint32_t gpu);  // It stays attached while it holds memory there.

    [[nodiscard]] Status allocate(Process process, const Block& block);

    // The kind stands for the call: that for pinned memory frees only pinned memory, and so on.
    [[nodiscard]] std::optional<Block> free(Process process, std::uint64_t address, Kind kind);

    // Virtual memory lives until its handle is released and its last mapping is gone.
    [[nodiscard]] Status create(Process process, std::uint64_t handle, const Block& block);
    [[nodiscard]] Status map(Process process, std::uint64_t handle, std::uint64_t address, std::uint64_t bytes);
    [[nodiscard]] Status unmap(Process process, std::uint64_t address, std::uint64_t bytes);
    [[nodiscard]] Status release(Process process, std::uint64_t handle);

    // An allowance is charged, but is no part of what was asked for. No more comes back than the process has.
    [[nodiscard]] Status allow(Process process, std::uint32_t gpu, Overhead overhead, std::uint64_t bytes);
    void disallow(Process process, std::uint32_t gpu, Overhead overhead, std::uint64_t bytes);

    void destroy_context(Process process, std::uint64_t context);
    void end(Process process);
    void note_refusal(const Block& block);

    [[nodiscard]] std::optional<Block> find(Process process, std::uint64_t address) const;
    [[nodiscard]] Bytes free_on(std::uint32_t gpu) const;
    [[nodiscard]] Bytes held_on_gpus() const;

    // What they hold of the host's memory now: what is pinned, the managed memory that no GPU has room for, and all of
    // an integrated GPU's.
    [[nodiscard]] Bytes held_of_the_host() const;
    [[nodiscard]] std::vector<Block> blocks_on_the_host(Process process) const;

    [[nodiscard]] const std::vector<Gpu>& gpus() const { return gpus_; }
    [[nodiscard]] const std::vector<Account>& accounts() const { return accounts_; }
    [[nodiscard]] Bytes peak_pinned() const { return peak_pinned_; }

private:
    struct Entry {
        Block block;
        std::uint64_t serial = 0;
    };

    struct Physical {
        Block block;
        std::uint64_t references = 1;  // Its handle, and each mapping.
    };

    struct Holdings {
        std::set<std::uint32_t> attached;
        std::map<std::uint64_t, Entry> blocks;           // By address.
        std::map<std::uint64_t, Physical> physical;      // By serial, since a released handle's number can come again.
        std::map<std::uint64_t, std::uint64_t> handles;  // To serials.
        std::map<std::uint64_t, Entry> mappings;         // By address.
        // The bytes of the blocks that share memory, by their GPU and the step by which that memory grows.
        std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint64_t> packed;
        std::map<std::pair<std::uint32_t, Overhead>, std::uint64_t> allowed;
    };

    struct Live {
        std::uint64_t asked = 0;
        std::uint64_t pool = 0;
        std::uint64_t managed = 0;
        std::uint64_t charged = 0;
        std::uint64_t processes = 0;
        std::map<Overhead, std::uint64_t> allowed;
        std::multiset<Holding, std::greater<>> holdings;
    };

    [[nodiscard]] std::expected<Entry, Status> book(Process process, const Block& block);
    void give_back(Holdings& holdings, const Entry& entry);
    [[nodiscard]] bool can_be_moved_out(const Block& block) const;
    [[nodiscard]] std::uint64_t packed_bytes_of(const Block& block) const;
    [[nodiscard]] std::uint64_t charge_for(const Block& block, std::uint64_t packed_beside_it) const;
    [[nodiscard]] Bytes uncharged_on(std::uint32_t gpu) const;
    void drop_reference(Holdings& holdings, std::uint64_t serial);
    void raise_peaks(std::uint32_t gpu);
    void tell(Event::Act act, const Entry& entry) const;

    std::vector<Gpu> gpus_;
    Role role_;
    Observer observer_;
    std::vector<Account> accounts_;
    std::vector<Live> live_;
    std::map<Process, Holdings> processes_;
    std::uint64_t pinned_ = 0;
    Bytes peak_pinned_;
    std::uint64_t last_serial_ = 0;
};

[[nodiscard]] std::string_view name_of(Kind kind);

}  // namespace loadproof::ledger
