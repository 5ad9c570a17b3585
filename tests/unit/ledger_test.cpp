// The ledger against a model that keeps one flat list, and works every figure out again from it.
#include "ledger/ledger.hpp"

#include <numeric>

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/state.h>

#include "verify/command_check.hpp"

namespace loadproof::ledger {
namespace {

constexpr std::uint64_t card_granules = 12;
constexpr std::uint64_t reserve_granules = 2;
constexpr std::uint32_t gpu_count = 2;
constexpr std::uint64_t slot = 16 * granule;  // Addresses lie this far apart, so that only equal ones clash.

constexpr std::uint64_t rounded_up(std::uint64_t bytes) { return (bytes + granule - 1) / granule * granule; }

struct Held {
    Process process = 0;
    Block block;
    std::optional<std::uint64_t> handle;
    std::set<std::uint64_t> mapped_at;
};

struct FlatBooks {
    std::vector<Held> held;
    std::set<std::pair<std::uint32_t, Process>> attached;
    std::array<std::uint64_t, gpu_count> peak{};
    std::array<std::uint64_t, gpu_count> peak_pool{};
    std::array<std::uint64_t, gpu_count> refused{};
    std::uint64_t peak_pinned = 0;

    template <class Amount>
    [[nodiscard]] std::uint64_t sum(const Amount& amount) const {
        return std::transform_reduce(held.begin(), held.end(), std::uint64_t{0}, std::plus(),
                                     [&](const Held& one) -> std::uint64_t { return amount(one.block); });
    }

    // What is left beside all but managed memory, which gives way. It is below zero where too much is held.
    [[nodiscard]] std::int64_t left_on(std::uint32_t gpu) const {
        const bool is_in_use = std::ranges::any_of(attached, [gpu](const auto& pair) { return pair.first == gpu; });
        std::uint64_t taken = is_in_use ? reserve_granules * granule : 0;
        std::map<Process, std::uint64_t> packed;
        for (const auto& [process, block, handle, mapped_at] : held) {
            if (block.gpu != gpu || block.kind == Kind::managed) continue;
            if (is_on_the_host(block.kind)) {
                taken += block.bytes / 512;
            } else if (block.bytes <= granule / 2) {
                packed[process] += block.bytes == 1 ? 512 : granule / 2;
            } else {
                taken += rounded_up(block.bytes);
            }
        }
        for (const auto& [process, bytes] : packed) taken += rounded_up(bytes);
        return static_cast<std::int64_t>(card_granules * granule) - static_cast<std::int64_t>(taken);
    }

    [[nodiscard]] std::uint64_t free_on(std::uint32_t gpu) const {
        const std::uint64_t managed = sum([gpu](const Block& block) {
            return block.kind == Kind::managed && block.gpu == gpu ? rounded_up(block.bytes) : 0;
        });
        return static_cast<std::uint64_t>(std::max<std::int64_t>(left_on(gpu) - static_cast<std::int64_t>(managed), 0));
    }

    Status take(const Held& wanted) {
        const Block& block = wanted.block;
        if (!is_on_the_host(block.kind)) attached.emplace(block.gpu, wanted.process);
        FlatBooks with_it = *this;
        with_it.held.push_back(wanted);
        if (with_it.left_on(block.gpu) < std::min<std::int64_t>(left_on(block.gpu), 0)) {
            refused.at(block.gpu) = block.bytes;
            return Status::out_of_memory;
        }
        held.push_back(wanted);
        const auto is_here = [&block](const Block& it) { return !is_on_the_host(it.kind) && it.gpu == block.gpu; };
        const auto raise = [this](std::uint64_t& figure, const auto& counts) {
            figure = std::max(figure, sum([&](const Block& it) { return counts(it) ? it.bytes : 0; }));
        };
        raise(peak.at(block.gpu), is_here);
        raise(peak_pool.at(block.gpu), [&](const Block& it) { return is_here(it) && it.kind == Kind::virtual_memory; });
        raise(peak_pinned, [](const Block& it) { return is_on_the_host(it.kind); });
        return Status::done;
    }

    template <class Matches>
    Held* find(Process process, const Matches& matches) {
        const auto found = std::ranges::find_if(held, [&](Held& it) { return it.process == process && matches(it); });
        return found == held.end() ? nullptr : &*found;
    }

    Status drop_what_is_unreachable() {
        std::erase_if(held, [](const Held& it) {
            return it.block.kind == Kind::virtual_memory && !it.handle && it.mapped_at.empty();
        });
        return Status::done;
    }
};

// One call with few possible arguments, so that calls often meet: the same address twice, a handle that is gone.
struct Call final : rc::state::Command<FlatBooks, Ledger> {
    Verb verb = *rc::gen::element(Verb::allocate, Verb::allocate, Verb::free, Verb::create, Verb::map, Verb::unmap,
                                  Verb::release, Verb::destroy_context, Verb::detach, Verb::describe);
    Process process = *rc::gen::element(1U, 1U, 1U, 2U);
    std::uint64_t handle = *rc::gen::element(1U, 2U);
    Block block{.kind = *rc::gen::element(Kind::plain, Kind::managed, Kind::pinned, Kind::registered),
                .gpu = *rc::gen::element(0U, 0U, 1U),
                .address = slot * *rc::gen::element(1U, 2U, 3U),
                .bytes = *rc::gen::element<std::uint64_t>(1, granule / 3, granule / 2, granule, granule + 1,
                                                          4 * granule, 10 * granule),
                .context = *rc::gen::element(1U, 2U)};

    [[nodiscard]] Block physical() const {
        return {.kind = Kind::virtual_memory, .gpu = block.gpu, .bytes = rounded_up(block.bytes)};
    }

    Status on_the_model(FlatBooks& books) const {
        Held* at_the_address = books.find(process, [this](Held& it) { return it.block.address == block.address; });
        Held* by_handle = books.find(process, [this](Held& it) { return it.handle == handle; });
        Held* mapped = books.find(process, [this](Held& it) { return it.mapped_at.contains(block.address); });
        switch (verb) {
            case Verb::allocate: return at_the_address != nullptr ? Status::invalid : books.take({process, block});
            case Verb::create:
                return by_handle != nullptr ? Status::invalid : books.take({process, physical(), handle});
            case Verb::free:
                if (at_the_address == nullptr) return Status::invalid;
                if (std::max(at_the_address->block.kind, block.kind) >= Kind::pinned &&
                    at_the_address->block.kind != block.kind)
                    return Status::invalid;
                books.held.erase(books.held.begin() + (at_the_address - books.held.data()));
                return Status::done;
            case Verb::map:
                if (by_handle == nullptr || mapped != nullptr) return Status::invalid;
                by_handle->mapped_at.insert(block.address);
                return Status::done;
            case Verb::unmap:
                if (mapped == nullptr) return Status::invalid;
                mapped->mapped_at.erase(block.address);
                return books.drop_what_is_unreachable();
            case Verb::release:
                if (by_handle == nullptr) return Status::invalid;
                by_handle->handle.reset();
                return books.drop_what_is_unreachable();
            case Verb::destroy_context:
                std::erase_if(books.held,
                              [this](Held& it) { return it.process == process && it.block.context == block.context; });
                return Status::done;
            case Verb::detach:
                if (books.find(process, [this](Held& it) {
                        return it.block.gpu == block.gpu && !is_on_the_host(it.block.kind);
                    }) == nullptr)
                    books.attached.erase({block.gpu, process});
                return Status::done;
            default:  // The process ends.
                std::erase_if(books.held, [this](const Held& it) { return it.process == process; });
                std::erase_if(books.attached, [this](const auto& pair) { return pair.second == process; });
                return Status::done;
        }
    }

    Status on_the_ledger(Ledger& ledger) const {
        switch (verb) {
            case Verb::allocate: return ledger.allocate(process, block);
            case Verb::create: return ledger.create(process, handle, physical());
            case Verb::free: return ledger.free(process, block.address, block.kind) ? Status::done : Status::invalid;
            case Verb::map: return ledger.map(process, handle, block.address, granule);
            case Verb::unmap: return ledger.unmap(process, block.address, granule);
            case Verb::release: return ledger.release(process, handle);
            case Verb::destroy_context: ledger.destroy_context(process, block.context); return Status::done;
            case Verb::detach: ledger.detach(process, block.gpu); return Status::done;
            default: ledger.end(process); return Status::done;
        }
    }

    void apply(FlatBooks& books) const override { on_the_model(books); }

    void run(const FlatBooks& before, Ledger& ledger) const override {
        FlatBooks books = before;
        const bool answer_alike = on_the_ledger(ledger) == on_the_model(books);
        RC_ASSERT(answer_alike);
        RC_ASSERT(ledger.peak_pinned().count() == books.peak_pinned);
        for (std::uint32_t gpu = 0; gpu < gpu_count; ++gpu) {
            const Account& account = ledger.accounts()[gpu];
            RC_ASSERT(ledger.free_on(gpu).count() == books.free_on(gpu));
            RC_ASSERT(account.peak.count() == books.peak.at(gpu));
            RC_ASSERT(account.peak_pool.count() == books.peak_pool.at(gpu));
            RC_ASSERT(account.last_refusal.value_or(Refusal()).asked.bytes.count() == books.refused.at(gpu));
        }
    }

    void show(std::ostream& out) const override {
        out << fmt::format("process {}: verb {} of {} {} bytes on GPU {} at slot {}, handle {}, context {}", process,
                           std::to_underlying(verb), block.bytes, name_of(block.kind), block.gpu, block.address / slot,
                           handle, block.context);
    }
};

TEST(Ledger, AgreesWithAFlatList) {
    EXPECT_TRUE(rc::check([] {
        const Gpu gpu{{.card = {.memory = Bytes::of(card_granules * granule).value()},
                       .reserve = Bytes::of(reserve_granules * granule).value()}};
        Ledger ledger(std::vector(gpu_count, gpu), Role::decides);
        rc::state::check(FlatBooks(), ledger, rc::state::gen::execOneOfWithArgs<Call>());
    }));
}

TEST(Ledger, UnmapsSeveralMappingsAtOnceButNoGapAndNoPart) {
    Ledger ledger({Gpu{{.card = {.memory = 64_MiB}}}}, Role::decides);
    for (const std::uint64_t handle : {1U, 2U}) {
        ASSERT_EQ(ledger.create(1, handle, {.kind = Kind::virtual_memory, .bytes = 2 * granule}), Status::done);
        ASSERT_EQ(ledger.map(1, handle, handle * 2 * granule, 2 * granule), Status::done);
        ASSERT_EQ(ledger.release(1, handle), Status::done);
    }
    for (const std::uint64_t wrong : {1U, 3U, 5U})
        EXPECT_EQ(ledger.unmap(1, 2 * granule, wrong * granule), Status::invalid);
    EXPECT_EQ(ledger.free_on(0), 56_MiB);
    EXPECT_EQ(ledger.unmap(1, 2 * granule, 4 * granule), Status::done);
    EXPECT_EQ(ledger.free_on(0), 64_MiB);
}

// The figures are how far cuMemGetInfo fell on an H100 with driver 580.178.04.
TEST(Ledger, ChargesWhatARealCardTookOrOneGranuleMore) {
    using enum Kind;
    const auto readings = std::to_array<std::tuple<Kind, std::uint64_t, std::uint64_t, Bytes>>(
        {{plain, 20'000, 1, 10_MiB},
         {plain, 20'000, 513, 20_MiB},
         {plain, 20'000, 1025, 30_MiB},
         {plain, 8000, 5000, 40_MiB},
         {plain, 2000, 40'000, 80_MiB},
         {plain, 1000, 70'000, 70_MiB},
         {plain, 300, 300'000, 100_MiB},
         {plain, 200, 600'000, 134_MiB},
         {plain, 200, 700'000, 200_MiB},
         {plain, 100, 1'048'576, 100_MiB},
         {plain, 100, 1'048'577, 200_MiB},
         {plain, 50, 3'145'728, 200_MiB},
         {pinned, 32, 67'108'864, 4_MiB},
         {stream_ordered, 1, 1, 32_MiB},
         {stream_ordered, 1000, 4096, 32_MiB},
         {stream_ordered, 100, 1'048'577, 128_MiB},
         {stream_ordered, 10, 34'603'008, 352_MiB}});
    for (const auto& [kind, count, bytes, real] : readings) {
        Ledger ledger({Gpu{{.card = {.memory = 1_GiB}}}}, Role::decides);
        for (std::uint64_t number = 1; number <= count; ++number)
            ASSERT_EQ(ledger.allocate(1, {.kind = kind, .address = number << 32U, .bytes = bytes}), Status::done);
        const std::uint64_t charged = (1_GiB).minus_or_zero(ledger.free_on(0)).count();
        EXPECT_TRUE(charged == real.count() || charged == real.count() + granule) << bytes << " took " << charged;
        ledger.end(1);
        EXPECT_EQ(ledger.free_on(0), 1_GiB);
    }
}

// Only real GPUs confirm, so no test from outside can reach that.
TEST(CommandCheck, ConfirmsAPoolThatOccupancyExplainsAndRefutesAnyOther) {
    const auto conclusion_for = [](int multiprocessors, Bytes real_pool) {
        const auto run_with = [multiprocessors](Bytes pool) {
            return rehearse::Rehearsal{.gpus = {Gpu{{.card = {.multiprocessors = multiprocessors}}}},
                                       .accounts = {{.peak = (1_GiB + pool).bytes().value(), .peak_pool = pool}}};
        };
        gpu::CommandCheck check{.rehearsed = run_with(40_MiB), .real = run_with(real_pool)};
        conclude(check, false);
        return check.conclusion;
    };
    for (const Bytes pool : {32_MiB, 48_MiB}) EXPECT_EQ(conclusion_for(28, pool), gpu::Conclusion::confirmed);
    for (const Bytes pool : {30_MiB, 50_MiB}) EXPECT_EQ(conclusion_for(28, pool), gpu::Conclusion::refuted);
    // With heads of 256, a real H100 took 16 MiB less than its rehearsal.
    for (const Bytes pool : {8_MiB, 24_MiB, 48_MiB}) EXPECT_EQ(conclusion_for(132, pool), gpu::Conclusion::confirmed);
    for (const Bytes pool : {6_MiB, 50_MiB}) EXPECT_EQ(conclusion_for(132, pool), gpu::Conclusion::refuted);
}

TEST(CommandCheck, LetsTorchPinAFewBytesToReadAValueBack) {
    const auto conclusion_for = [](Bytes real_pinned, Bytes allowance) {
        gpu::CommandCheck check{
            .rehearsed = rehearse::Rehearsal{.accounts = {{.peak_allowances = {allowance}}}},
            .real = rehearse::Rehearsal{.gpus = {Gpu{}}, .accounts = {{}}, .peak_pinned = real_pinned}};
        conclude(check, false);
        return check.conclusion;
    };
    EXPECT_EQ(conclusion_for(1_B, 9_MiB), gpu::Conclusion::confirmed);
    EXPECT_EQ(conclusion_for(5_KiB, 9_MiB), gpu::Conclusion::refuted);
    EXPECT_EQ(conclusion_for(1_B, 0_B), gpu::Conclusion::refuted);
}

TEST(CommandCheck, LetsTheCacheOfATorchServerMoveWithTheAllowances) {
    const auto conclusion_for = [](Bytes real_peak, Bytes allowance) {
        gpu::CommandCheck check{
            .rehearsed = rehearse::Rehearsal{.accounts = {{.peak = 1024_MiB, .peak_allowances = {allowance}}}},
            .real = rehearse::Rehearsal{
                .ending = {.filled_tokens = 8}, .gpus = {Gpu{}}, .accounts = {{.peak = real_peak}}}};
        conclude(check, false);
        return check.conclusion;
    };
    EXPECT_EQ(conclusion_for(1536_MiB, 9_MiB), gpu::Conclusion::confirmed);
    EXPECT_EQ(conclusion_for(1537_MiB, 9_MiB), gpu::Conclusion::refuted);
    EXPECT_EQ(conclusion_for(1025_MiB, 0_B), gpu::Conclusion::refuted);
}

}  // namespace
}  // namespace loadproof::ledger
