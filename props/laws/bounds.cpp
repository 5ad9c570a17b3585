#include "laws/bounds.hpp"

#include <numeric>

#include "core/size_text.hpp"
#include "machine/cards.hpp"
#include "subjects/serving.hpp"

namespace loadproof::laws {
namespace {

std::uint64_t one_less(std::uint64_t bytes) { return std::max<std::uint64_t>(bytes, 1) - 1; }

// The reserve grows with the card, and this closes in on where they balance.
std::uint64_t with_the_reserve(std::uint64_t need) {
    Card card{.memory = Bytes::of(need).value()};
    for (int step = 0; step < 12; ++step) card.memory = Bytes::of(need + cuda_reserve(card).count()).value();
    return card.memory.count();
}

}  // namespace

Bounds::Bounds(const cases::Case& example, const subjects::Capabilities& can)
    : serving_(example.serving.value()),
      tolerance_(can.tolerance),
      needs_(subjects::served_needs_of(example).value()),
      has_a_tail_(cases::traits_of(example)[cases::trait_of(cases::Feature::uncached_tail)]) {
    std::uint64_t exact = needs_.weights.count() + needs_.cache.count() + needs_.least_working.count();
    if (can.rehearsed_peak) {
        cases::Case on_one_gpu = example;
        on_one_gpu.serving->gpus = 1;
        const auto peak = can.rehearsed_peak(example, subjects::served_needs_of(on_one_gpu).value().command);
        if (!peak) why_not_rehearsed_ = peak.error();
        is_rehearsed_ = peak.value_or(0) > exact;
        exact = std::max(exact, peak.value_or(0));
    }
    least_ = less_the_margin(exact);
    enough_ = with_the_reserve(std::max(needs_.on_busiest_gpu.count(), exact / serving_.gpus));
    most_ = with_the_margin(enough_);
}

std::uint64_t Bounds::with_the_margin(std::uint64_t bytes) const {
    return bytes + (tolerance_.states_over ? tolerance_.over.of(bytes) : bytes + (4_GiB).count());
}

Gpus Bounds::in_turn(Gpus gpus) const {
    std::ranges::rotate(gpus, gpus.end() - static_cast<std::ptrdiff_t>(serving_.first_gpu));
    return gpus;
}

// One GPU would hold it all, and each other one has room to work on any layer. A narrow margin is for alike GPUs only.
Gpus Bounds::sufficient() const {
    const bool may_be_uneven = !needs_.pieces.empty() && !tolerance_.states_over && !has_a_tail_;
    if (serving_.shortage != cases::Shortage::uneven_cards || !may_be_uneven) return each_with(enough_);
    const std::uint64_t exact = needs_.weights.count() + needs_.cache.count();
    const std::uint64_t to_work = enough_ - (exact / serving_.gpus) + std::ranges::max(needs_.pieces).count();
    Gpus gpus = each_with(to_work);
    gpus.front() += exact;
    return in_turn(std::move(gpus));
}

Gpus Bounds::ample() const {
    Gpus gpus = sufficient();
    for (std::uint64_t& bytes : gpus) bytes = with_the_margin(bytes);
    return gpus;
}

std::string Bounds::least_in_words() const {
    const std::string lowered = tolerance_.under.of(least_) > 0 ? "less the tolerance, " : "";
    if (is_rehearsed_) return lowered + "the engine's rehearsed peak is";
    if (needs_.least_working == 0_B) return lowered + "the weights and the cache alone take";
    return fmt::format("{}the weights ({}), the cache ({}) and the least working memory ({}) take", lowered,
                       in_binary_units(needs_.weights), in_binary_units(needs_.cache),
                       in_binary_units(needs_.least_working));
}

subjects::Outcome Bounds::held() const {
    if (!why_not_rehearsed_) return {};
    return subjects::fail(subjects::Fault::no_answer, "the installed engine did not run it: {}", *why_not_rehearsed_);
}

std::uint64_t Bounds::less_the_margin(std::uint64_t bytes) const {
    return bytes - std::min(bytes, tolerance_.under.of(bytes));
}

Gpus Bounds::too_small() const { return in_turn(short_of_the_least()); }

Gpus Bounds::short_of_the_least() const {
    using enum cases::Shortage;
    const std::uint64_t most = one_less(least_);
    switch (serving_.shortage) {
        case one_byte: return sharing(most);
        case half_the_cache: return sharing(most - std::min(most, needs_.cache.count() / 2));
        case half_the_need: return sharing(most / 2);
        case under_a_reserve: return each_with(std::min((200_MiB).count(), most / serving_.gpus));
        case no_memory: return each_with(0);
        case stranded_memory: return with_stranded_memory();
        case uneven_cards: {
            Gpus gpus = sharing(most / 2);
            gpus.front() += most / 2;
            return gpus;
        }
        case small_card_last: return with_a_useless_card();
        case small_card_first: break;
    }
    Gpus gpus = with_a_useless_card();
    std::ranges::reverse(gpus);
    return gpus;
}

Gpus Bounds::with_a_useless_card() const {
    if (needs_.on_each_gpu > 0_B) {
        Gpus gpus = each_with(most_);
        gpus.back() = one_less(less_the_margin(needs_.on_each_gpu.count()));
        return gpus;
    }
    Gpus gpus = each_with(one_less(less_the_margin(std::ranges::min(needs_.pieces).count())));
    gpus.front() = one_less(less_the_margin(needs_.weights.count() + needs_.cache.count()));
    return gpus;
}

// Unusually small pieces are left out. Between them the cards hold one too few of the others, in any order.
Gpus Bounds::with_stranded_memory() const {
    if (needs_.pieces.empty()) return sharing(one_less(least_));
    Gpus pieces;
    std::ranges::transform(needs_.pieces, std::back_inserter(pieces), &Bytes::count);
    std::ranges::sort(pieces);
    pieces.erase(pieces.begin(), std::ranges::lower_bound(pieces, pieces[pieces.size() / 2] / 2));

    Gpus gpus;
    for (std::uint64_t gpu = 0; gpu < serving_.gpus; ++gpu) {
        const auto held = static_cast<std::ptrdiff_t>((pieces.size() - 1 + gpu) / serving_.gpus);
        const std::uint64_t one_more = std::accumulate(pieces.begin(), pieces.begin() + held + 1, std::uint64_t{0});
        gpus.push_back(one_less(less_the_margin(one_more)));
    }
    return gpus;
}

}  // namespace loadproof::laws
