// A size goes to one round figure, and no lower: "8 GiB of cache" shows a fault better than one page of it would.
#include <algorithm>
#include <utility>

#include "generate/shrink.hpp"

namespace loadproof::cases {
namespace {

using MachineEdit = std::function<void(PhysicalMachine&)>;
using MachineEdits = std::vector<MachineEdit>;

constexpr std::uint64_t round_size = 8 * gibibyte;
constexpr std::uint64_t round_limit = 16 * gibibyte;
constexpr MemoryUse plainest_use{.anonymous = 2 * gibibyte};

void make_round(std::uint64_t& size) { size = size > 0 ? round_size : 0; }

template <class... Fields>
MachineEdit resetting(Fields... fields) {
    return [=](PhysicalMachine& it) { ((it.*fields = PhysicalMachine().*fields), ...); };
}

MachineEdits dropping_whole_parts() {
    using M = PhysicalMachine;
    return {[](M& it) { it = {}; },
            resetting(&M::cgroups, &M::hierarchy, &M::sees_the_root, &M::has_colons),
            resetting(&M::gpu, &M::second_gpu, &M::in_bus_order, &M::visibility, &M::visible_gpu),
            resetting(&M::has_two_nodes, &M::confinement, &M::own_node),
            resetting(&M::second_gpu, &M::in_bus_order, &M::visible_gpu),
            resetting(&M::visibility, &M::visible_gpu),
            resetting(&M::confinement, &M::own_node),
            resetting(&M::swap),
            resetting(&M::zfs_arc),
            resetting(&M::hierarchy),
            resetting(&M::sees_the_root),
            resetting(&M::has_colons),
            resetting(&M::own_node),
            resetting(&M::cpuless_memory),
            resetting(&M::strict_overcommit),
            resetting(&M::untouched),
            resetting(&M::address_limit),
            resetting(&M::memlock_limit),
            resetting(&M::shm_size),
            resetting(&M::kernel),
            resetting(&M::in_bus_order),
            resetting(&M::others),
            resetting(&M::memory),
            resetting(&M::memory, &M::others)};
}

void add_edits_of_a_use(MachineEdits& edits, const std::function<MemoryUse&(PhysicalMachine&)>& use_in) {
    const auto add = [&](void (*edit)(MemoryUse&)) {
        edits.emplace_back([=](PhysicalMachine& it) { edit(use_in(it)); });
    };
    add([](MemoryUse& it) { it.inactive_file = it.active_file = 0; });
    add([](MemoryUse& it) { it.shmem = 0; });
    add([](MemoryUse& it) { it.locked_file = 0; });
    add([](MemoryUse& it) { make_round(it.locked_file); });
    add([](MemoryUse& it) { it.inactive_file += std::exchange(it.active_file, 0); });
    add([](MemoryUse& it) { make_round(it.inactive_file); });
    add([](MemoryUse& it) { make_round(it.active_file); });
    add([](MemoryUse& it) { make_round(it.shmem); });
}

void add_edits_of_a_cgroup(MachineEdits& edits, std::size_t level, bool is_its_own) {
    const auto add = [&](const std::function<void(ControlGroup&, PhysicalMachine&)>& edit) {
        edits.emplace_back([=](PhysicalMachine& it) { edit(it.cgroups[level], it); });
    };
    if (!is_its_own) {
        // It goes, or hands its limit down as it does.
        for (const bool keeps_the_limit : {false, true}) {
            edits.emplace_back([=](PhysicalMachine& it) {
                if (keeps_the_limit && it.cgroups[level].least_limit())
                    it.cgroups[level + 1].limit = it.cgroups[level].least_limit();
                it.cgroups.erase(it.cgroups.begin() + static_cast<std::ptrdiff_t>(level));
            });
        }
        add([level](ControlGroup& it, PhysicalMachine& machine) {
            if (it.limit) machine.cgroups[level + 1].limit = std::exchange(it.limit, std::nullopt);
        });
        add([](ControlGroup& it, auto&) { it.use = {}; });
        add([](ControlGroup& it, auto&) { make_round(it.use.anonymous); });
    }
    add([](ControlGroup& it, auto&) { it.limit = it.high = std::nullopt; });
    add([](ControlGroup& it, auto&) { it = {.limit = it.least_limit(), .use = it.use}; });
    add([](ControlGroup& it, auto&) { it.limit = it.high && it.high < it.limit ? std::nullopt : it.limit; });
    add([](ControlGroup& it, PhysicalMachine& machine) {
        machine.others += {.shmem = std::exchange(it.use.shmem, 0),
                           .inactive_file = it.use.file(),
                           .locked_file = std::exchange(it.use.locked_file, 0)};
        it.use.inactive_file = it.use.active_file = 0;
    });
    if (is_its_own) add([](ControlGroup& it, auto&) { it.use.anonymous = plainest_use.anonymous; });
    add_edits_of_a_use(edits, [level](PhysicalMachine& it) -> MemoryUse& { return it.cgroups[level].use; });

    // A limit keeps its place among the other sizes: a page under the usage, above the memory, or with some room.
    add([=](ControlGroup& it, PhysicalMachine& machine) {
        std::optional<std::uint64_t>& limit = it.high == it.least_limit() ? it.high : it.limit;
        if (!limit) return;
        if (machine.use_of_cgroup(level).all() > *limit) {
            const std::uint64_t rest = machine.use_of_cgroup(level).all() - machine.cgroups.back().use.anonymous;
            machine.cgroups.back().use.anonymous = round_limit + page_bytes - std::min(rest, round_limit);
        }
        limit = round_limit;
    });
    for (const std::uint64_t times : {1U, 2U}) {
        add([times](ControlGroup& it, PhysicalMachine& machine) {
            std::optional<std::uint64_t>& limit = it.high == it.least_limit() ? it.high : it.limit;
            if (limit < times * machine.memory || limit == PhysicalMachine().memory) return;
            machine.memory = PhysicalMachine().memory;
            limit = times * machine.memory;
        });
    }
}

// A full card stays full.
void drop_the_reserve(Graphics& gpu) {
    if (gpu.taken == gpu.usable_memory()) gpu.taken = gpu.own_memory();
    gpu.has_a_reserve = false;
}

MachineEdits edits_of_the_gpus() {
    using M = PhysicalMachine;
    MachineEdits edits{resetting(&M::gpu),
                       [](M& it) { it.gpu.mig = std::min(it.gpu.mig, Mig::on); },
                       [](M& it) { it.gpu.card = std::min(it.gpu.card, CardModel::gb10); },
                       [](M& it) { it.gpu.taken = 0; },
                       [](M& it) { drop_the_reserve(it.gpu); },
                       [](M& it) { make_round(it.gpu.taken); },
                       [](M& it) {
                           const bool is_full = it.gpu.taken > 0 && it.gpu.taken == it.gpu.usable_memory();
                           it.gpu = {.taken = is_full ? Graphics().own_memory() : it.gpu.taken};
                       },
                       [](M& it) {
                           if (it.second_gpu) it.gpu = *std::exchange(it.second_gpu, std::nullopt);
                           it.visible_gpu = 0;
                       }};
    for (const MachineEdit& edit : MachineEdits{
             [](M& it) { it.second_gpu->taken = 0; }, [](M& it) { drop_the_reserve(*it.second_gpu); },
             [](M& it) { make_round(it.second_gpu->taken); }, [](M& it) { it.second_gpu->card = CardModel::rtx3060; },
             [](M& it) {
                 if (!it.is_second_the_faster()) return;
                 std::swap(it.gpu, *it.second_gpu);
                 it.visible_gpu =
                     it.visibility == Visibility::index || it.visibility == Visibility::uuid ? 1 - it.visible_gpu : 0;
             }}) {
        edits.emplace_back([edit](M& it) {
            if (it.second_gpu) edit(it);
        });
    }
    return edits;
}

}  // namespace

std::vector<Simplification> simplifications_of(const PhysicalMachine& machine) {
    MachineEdits edits = dropping_whole_parts();
    for (std::size_t level = 0; level < machine.cgroups.size(); ++level)
        add_edits_of_a_cgroup(edits, level, level + 1 == machine.cgroups.size());
    add_edits_of_a_use(edits, [](PhysicalMachine& it) -> MemoryUse& { return it.others; });
    std::ranges::move(edits_of_the_gpus(), std::back_inserter(edits));
    edits.insert(edits.end(),
                 {[](PhysicalMachine& it) { it.others.anonymous = PhysicalMachine().others.anonymous; },
                  [](PhysicalMachine& it) { make_round(it.swap); }, [](PhysicalMachine& it) { make_round(it.zfs_arc); },
                  [](PhysicalMachine& it) { it.hierarchy = std::min(it.hierarchy, Hierarchy::v1); },
                  [](PhysicalMachine& it) { it.kernel = std::min(it.kernel, Kernel::wsl); },
                  [](PhysicalMachine& it) {
                      if (it.address_limit) it.address_limit = round_limit;
                  }});
    std::vector<Simplification> steps;
    for (MachineEdit& edit : edits)
        steps.emplace_back([edit = std::move(edit)](Case& example) { edit(std::get<PhysicalMachine>(example.model)); });
    return steps;
}

}  // namespace loadproof::cases
