#include "machine/cards.hpp"

#include <ranges>

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "machine/card_table.hpp"

namespace loadproof {
namespace {

// What tells one card from another: "NVIDIA GeForce RTX 4090", "rtx-4090" and "4090" are all "4090".
std::string essence_of(std::string_view name) {
    std::string essence = lower_case(name);
    std::erase_if(essence, [](char c) { return std::string_view(" -_()").contains(c); });
    for (const std::string_view word : split("nvidia geforce tesla rtx gtx generation gpu", ' ')) {
        if (const std::size_t at = essence.find(word); at != std::string::npos) essence.erase(at, word.size());
    }
    return essence;
}

bool goes_by(const KnownCard& card, std::string_view essence) {
    std::vector<std::string_view> names = split(card.other_keys, ' ');
    names.insert(names.end(), {card.key, card.name});
    return std::ranges::any_of(names, [&](std::string_view name) {
        const std::string own = essence_of(name);
        return essence == own || essence == fmt::format("{}{}gb", own, card.gigabytes) ||
               essence == fmt::format("{}{}g", own, card.gigabytes);
    });
}

std::unexpected<std::string> unknown_card(std::string_view typed) {
    constexpr std::size_t shown = 5;
    const std::string essence = essence_of(typed.substr(0, 100));
    std::vector<std::pair<std::size_t, std::string>> by_distance;
    for (const KnownCard& card : known_cards())
        by_distance.emplace_back(edits_between(essence, essence_of(card.key)), card.key);
    std::ranges::sort(by_distance);
    const auto keys = by_distance | std::views::values | std::views::take(shown);
    return std::unexpected(
        fmt::format("{} is not a known card. The nearest are {}; --device-memory describes any other", excerpt(typed),
                    listed(std::vector(keys.begin(), keys.end()))));
}

std::unexpected<std::string> wrong_count() {
    return std::unexpected(fmt::format("a machine has from 1 to {} GPUs", most_gpus));
}

// An empty item is kept, so that "24GiB,,12GiB" is an error and not two cards.
std::vector<std::string_view> items_of(std::string_view list) {
    std::vector<std::string_view> items;
    for (const auto item : std::views::split(list, ',')) items.push_back(trimmed({item.begin(), item.end()}));
    return items;
}

// As "24,576MiB", "1,5GiB" and "24,576" may be. A check's "512,81920" is two counts of bytes.
bool may_be_one_number(std::span<const std::string_view> items) {
    const auto is_a_group = [](std::string_view item) { return item.size() <= 3 && parse_digits(item); };
    const auto is_in_bytes = [&](std::string_view item) { return parse_digits(item) && !is_a_group(item); };
    return items.size() > 1 && is_a_group(items.front()) && std::ranges::none_of(items, is_in_bytes) &&
           std::ranges::any_of(items, [](std::string_view item) { return item != "0"; });
}

// "2x3090", "2 × RTX 3090" and "RTX 3090 x2" are two of that name.
std::pair<std::uint64_t, std::string_view> count_and_name_in(std::string_view item) {
    for (const std::string_view times : {"x", "X", "×", "*"}) {
        const std::size_t first = item.find(times);
        if (first == std::string_view::npos) continue;
        const auto before = parse_digits(trimmed(item.substr(0, first)));
        if (before && *before <= most_gpus) return {*before, item.substr(first + times.size())};
        const std::size_t last = item.rfind(times);
        const auto after = parse_digits(trimmed(item.substr(last + times.size())));
        if (after && *after <= most_gpus) return {*after, item.substr(0, last)};
        if (before) return {*before, item.substr(first + times.size())};
    }
    return {1, item};
}

}  // namespace

std::expected<std::vector<Card>, std::string> cards_named(std::string_view text) {
    std::vector<Card> cards;
    for (const std::string_view item : items_of(text)) {
        const auto [count, name] = count_and_name_in(item);
        const std::string essence = essence_of(name);
        const auto known =
            std::ranges::find_if(known_cards(), [&essence](const KnownCard& card) { return goes_by(card, essence); });
        if (known == known_cards().end()) return unknown_card(trimmed(name));
        if (count == 0 || count > most_gpus - cards.size()) return wrong_count();
        cards.insert(cards.end(), count,
                     {.name = std::string(known->name),
                      .memory = known->memory,
                      .capability = known->capability,
                      .multiprocessors = known->multiprocessors,
                      .is_integrated = known->key == "gb10"});
    }
    if (cards.empty()) return unknown_card(text);
    return cards;
}

std::expected<std::vector<Card>, std::string> cards_sized(std::string_view text, ComputeCapability capability) {
    const std::vector<std::string_view> items = items_of(text);
    if (may_be_one_number(items)) {
        return std::unexpected(excerpt(text) +
                               " has a comma, which parts one GPU's size from the next. Give each "
                               "its unit, write a fraction with a point, and use no separators");
    }
    std::vector<Card> cards;
    cards.reserve(items.size());
    for (const std::string_view item : items) cards.push_back(card_with(TRY(parse_size(item)), capability));
    if (cards.empty() || cards.size() > most_gpus) return wrong_count();
    return cards;
}

Card card_with(Bytes memory, ComputeCapability capability) {
    const auto alike = std::ranges::find(known_cards(), capability, &KnownCard::capability);
    return {std::string(unnamed_card), memory, capability,
            (alike != known_cards().end() ? *alike : known_cards().front()).multiprocessors};
}

std::expected<ComputeCapability, std::string> parse_capability(std::string_view text) {
    const std::size_t dot = std::min(text.find('.'), text.size());
    const std::uint64_t major = parse_digits(text.substr(0, dot)).value_or(0);
    const std::uint64_t minor = parse_digits(text.substr(std::min(dot + 1, text.size()))).value_or(10);
    if (major < 5 || major > 20 || minor > 9)
        return std::unexpected(excerpt(text) + " is not a compute capability of 5.0 or more, such as 8.6");
    return ComputeCapability{static_cast<int>(major), static_cast<int>(minor)};
}

// A context goes with the multiprocessors, each of which has a stack for every thread. cards.md has the readings.
Bytes cuda_reserve(const Card& card) {
    if (card.is_integrated) return std::max(4_GiB, card.memory.divided_down(10));
    constexpr Bytes loaded_kernels = 224_MiB;
    const Tally context = 4_MiB * static_cast<unsigned>(card.multiprocessors);
    return std::max({512_MiB, card.memory.divided_down(64), (context + loaded_kernels).bytes().value_or(card.memory)});
}

Bytes least_context_on(const Card& card) {
    return (3_MiB * static_cast<unsigned>(card.multiprocessors)).bytes().value_or(0_B);
}

ReservedCard in_use(const Card& card, Bytes at_start, std::optional<Bytes> stated_reserve) {
    const Bytes of_others = at_start.minus_or_zero(least_context_on(card));
    const Tally reserve = of_others + stated_reserve.value_or(cuda_reserve(card));
    return {card, std::max(at_start, reserve.bytes().value_or(card.memory)), at_start};
}

}  // namespace loadproof
