// Cards and machines, as flags name them.
#include <regex>

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "draw.hpp"
#include "machine/card_table.hpp"
#include "machine/cuda_gpus.hpp"
#include "machine/machine_flags.hpp"

namespace loadproof::properties {
namespace {

// NVIDIA's list of CUDA GPUs, by series.
ComputeCapability capability_of_the_series(const std::string& key) {
    constexpr auto series = std::to_array<std::pair<const char*, ComputeCapability>>({{"gtx10|p40", {6, 1}},
                                                                                      {"v100", {7, 0}},
                                                                                      {"t4|rtx20", {7, 5}},
                                                                                      {"a100", {8, 0}},
                                                                                      {"rtx30|a[1456]", {8, 6}},
                                                                                      {"rtx40|rtx6000ada|l4", {8, 9}},
                                                                                      {"g?h", {9, 0}},
                                                                                      {"b200", {10, 0}},
                                                                                      {"b300", {10, 3}},
                                                                                      {"rtx50|rtxpro", {12, 0}},
                                                                                      {"gb10", {12, 1}}});
    return std::ranges::find_if(series,
                                [&key](const auto& each) {
                                    return std::regex_search(key, std::regex(each.first),
                                                             std::regex_constants::match_continuous);
                                })
        ->second;
}

RC_GTEST_PROP(Cards, AreWhatTheirNamesSay, ()) {
    const KnownCard known = any_in(known_cards());
    const std::string key(known.key);
    const Card card = cards_named(key).value().at(0);
    HOLDS(card.name == known.name && card.memory == known.memory && card.is_integrated == (key == "gb10"));
    HOLDS(card.capability == capability_of_the_series(key));
    // Multiprocessors come in pairs. ECC and the driver take up to an eighth of what is sold.
    HOLDS(card.multiprocessors % 2 == 0 && card.multiprocessors >= 20 && card.multiprocessors <= 192);
    const std::uint64_t sold = static_cast<std::uint64_t>(known.gigabytes) << 30U;
    HOLDS(card.memory.count() < sold && card.memory.count() > sold - (sold / 8));
    HOLDS(cards_named(fmt::format("{} {}{}", known.name, known.gigabytes, any_text({"GB", "g"}))).value().at(0).name ==
          known.name);
    HOLDS(cards_named(key + 'q').error().contains(key));
    HOLDS(card_with(1_GiB, card.capability).multiprocessors ==
          std::ranges::find(known_cards(), card.capability, &KnownCard::capability)->multiprocessors);
}

RC_GTEST_PROP(Cards, AreCountedHoweverAListIsSpelt, ()) {
    std::vector<std::string> items;
    std::vector<Card> cards;
    bool has_a_zero = false;
    for (std::uint64_t kinds = between(1, 3); kinds > 0; --kinds) {
        const KnownCard known = any_in(known_cards());
        const std::vector<std::string_view> others = split(known.other_keys, ' ');
        const std::string name = in_any_case(std::string(others.empty() ? known.key : any_in(others)));
        const auto count = any_of<std::uint64_t>({1, 1, 2, 3, 32, 64, 0});
        const std::string times = any_text({"x", "X", " × ", "*"});
        items.push_back(one_in(2) ? fmt::format("{}{}{}", count, times, name)
                                  : fmt::format("{} {}{}", name, times, count));
        if (count == 1 && one_in(2)) items.back() = "NVIDIA " + name;
        cards.insert(cards.end(), count, cards_named(known.key).value().at(0));
        has_a_zero = has_a_zero || count == 0;
    }
    const auto named = cards_named(fmt::to_string(fmt::join(items, ", ")));
    HOLDS(has_a_zero || cards.size() > 64 ? !named : named == cards);
    HOLDS(!cards_named(any_text({"", ",", "h100,", "h100,,h100", "65xh100"})));
}

RC_GTEST_PROP(Cards, OfAStatedSizeAreNeverReadFromOneNumberWithCommas, ()) {
    HOLDS(!cards_sized(fmt::format("{},{}{}", between(1, 999), between(1, 999), any_text({"", "MiB", ",000"})), {}));
    const std::vector<std::uint64_t> sizes(any_of<std::size_t>({1, 2, 64, 65}), one_in(4) ? 0 : between(1000, 1001));
    const auto cards = cards_sized(fmt::to_string(fmt::join(sizes, ",")), {9, 0});
    HOLDS(sizes.size() > 64 ? !cards : cards == std::vector(sizes.size(), card_with(bytes(sizes[0]), {9, 0})));
    const ComputeCapability stated{any_of({4, 5, 12, 20, 21}), any_of({0, 9, 10})};
    const auto parsed = parse_capability(fmt::format("{}.{}", stated.major, stated.minor));
    HOLDS(stated.major < 5 || stated.major > 20 || stated.minor > 9 ? !parsed : parsed == stated);
    HOLDS(!parse_capability(any_text({"8", "8.", ".6", ""})));
}

std::expected<Machine, std::string> machine_of(const std::vector<std::string>& words, bool uses_several_gpus = true) {
    MachineFlags stated;
    Flags flags;
    stated.declare(flags);
    TRY(flags.take_all(words));
    return stated.stated(uses_several_gpus);
}

RC_GTEST_PROP(Cards, MakeTheMachineThatTheFlagsDescribe, ()) {
    std::vector<std::string> keys(between(1, 3));
    for (std::string& key : keys) key = any_text({"h100", "t4"});
    std::vector<Card> cards = cards_named(fmt::to_string(fmt::join(keys, ","))).value();
    std::vector<std::string> words{"--gpu", fmt::to_string(fmt::join(keys, ","))};
    if (one_in(2)) {
        std::vector<std::uint64_t> sizes(cards.size());
        for (std::size_t at = 0; at < cards.size(); ++at) cards[at].memory = bytes(sizes[at] = between(1, 2) << 33U);
        words.insert(words.end(), {"--device-memory", fmt::to_string(fmt::join(sizes, ","))});
    }
    if (one_in(2)) {
        for (Card& card : cards) card.capability = {10, 3};
        words.insert(words.end(), {"--compute-capability", "10.3"});
    }
    if (one_in(2)) words.insert(words.end(), {"--reserve", "5B"});
    const bool is_unified = cards.size() == 1 && one_in(2);
    if (is_unified) words.emplace_back("--unified");
    cards[0].is_integrated = is_unified;
    MachineFlags again;
    Flags flags;
    again.declare(flags);
    HOLDS(flags.take_all(words).has_value() && again.words_for_the_gpus(1) == words);

    Variables selection;
    if (std::ranges::count(cards, cards[0]) != std::ssize(cards)) selection["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
    HOLDS(machine_of(words, false).has_value() == (cards.size() == 1));
    if (one_in(2)) {
        const std::uint64_t number = between(0, cards.size() - 1);
        words.push_back(fmt::format("--device={}", number));
        selection["CUDA_VISIBLE_DEVICES"] = std::to_string(number);
        cards = {cards[number]};
    }
    std::optional<Bytes> host = is_unified ? std::optional(cards[0].memory) : std::nullopt;
    if (one_in(2)) words.push_back(fmt::format("--host-memory={}", host.emplace(3_GiB).count()));
    const Machine machine = machine_of(words).value();
    HOLDS(std::ranges::equal(machine.devices, cards, [](const Device& device, const Card& card) {
        return device.card == card && device.free == card.memory && device.total == card.memory;
    }));
    HOLDS(machine.is_described && machine.is_unified == is_unified && machine.selection == selection);
    HOLDS(machine.host.free == host && machine.is_host_stated == host.has_value());
}

RC_GTEST_PROP(Cards, ThatContradictEachOtherMakeNoMachine, ()) {
    const auto words_of = [](const std::string& text) {
        const std::vector<std::string_view> words = split(text, ' ');
        return std::vector<std::string>(words.begin(), words.end());
    };
    HOLDS(!machine_of(words_of(
        any_text({"--compute-capability=9.0", "--gpu=2xt4 --device-memory=1GiB", "--gpu=t4 --device-memory=1GiB,1GiB",
                  "--gpu=2xgb10", "--gpu=2xt4 --unified", "--gpu=2xt4 --device=2", "--device=none --gpu=t4",
                  "--device=none --unified", "--device=x", "--device=2147483647", "--host-memory=16"}))));
    const std::string text = any_text({"", "--device=none", "--unified", "--unified --host-memory=8GiB"});
    const bool uses_several_gpus = one_in(2);
    const Machine machine = machine_of(words_of(text), uses_several_gpus).value();
    HOLDS(machine.devices.size() == (text.contains("none") ? 0U : 1U));
    HOLDS(machine.is_described == (text.contains("host") && !uses_several_gpus));
    HOLDS(machine.free_on(0).has_value() == machine.is_described);
}

// The figures are those of src/machine/cards.md.
RC_GTEST_PROP(Cards, LeaveWhatNeitherCudaNorOthersTake, ()) {
    const Card card = cards_named(any_in(known_cards()).key).value().at(0);
    const std::uint64_t memory = card.memory.count();
    const std::uint64_t for_each = static_cast<std::uint64_t>(card.multiprocessors) << 20U;
    Reserves reserves;
    if (one_in(2)) reserves.device = bytes(between(0, 1) << 30U);
    if (one_in(2)) reserves.limit = bytes(between(1, 9) << 30U);
    const std::uint64_t usual = card.is_integrated
                                    ? std::max((4_GiB).count(), memory / 10)
                                    : std::max({(512_MiB).count(), memory / 64, (4 * for_each) + (224_MiB).count()});
    const std::uint64_t of_others = one_in(2) ? 0 : between(1, 1U << 30U);
    const std::uint64_t taken = one_in(2) ? 0 : (3 * for_each) + of_others;
    const Machine machine{.devices = {{.free = bytes(memory - taken), .total = card.memory, .card = card}},
                          .is_described = taken == 0};
    const std::uint64_t reserve = reserves.device.value_or(bytes(usual)).count() + (taken > 0 ? of_others : 0);
    const std::uint64_t room =
        std::min(memory - std::max(reserve, taken), reserves.limit.value_or(card.memory).count());
    HOLDS(after_reserves(machine, reserved_cards(machine, reserves)).free_on(0).value().count() == room);
}

RC_GTEST_PROP(Cards, ThatTheShellHidesOrReordersAreNoticed, ()) {
    std::vector<int> visible(between(0, 3));
    for (std::size_t at = 0; at < visible.size(); ++at)
        visible[at] = one_in(4) ? any_of({-1, 0, 3}) : static_cast<int>(at);
    const bool are_alike = one_in(2);
    Machine machine = machine_of({are_alike ? "--gpu=2xt4" : "--gpu=t4,h100"}).value();
    HOLDS(why_gpus_are_hidden(machine, 2).empty());
    machine.inherited.variables["CUDA_VISIBLE_DEVICES"] = fmt::to_string(fmt::join(visible, ","));
    const bool has_enough = std::ranges::find(visible, -1) - visible.begin() >= 2;
    const bool is_in_order = std::ranges::equal(visible, std::views::iota(0, static_cast<int>(visible.size())));
    HOLDS(why_gpus_are_hidden(machine, 2).empty() == (has_enough && (are_alike || is_in_order)));

    Machine chosen = machine_of({"--gpu=2xt4", "--device=1"}).value();
    chosen.inherited = machine.inherited;
    HOLDS(why_gpus_are_hidden(chosen, 1).empty() == (std::ranges::count(visible, 1) > 0));
    HOLDS(keep_only_gpu(machine, 1).has_value());
    HOLDS(machine.selection["CUDA_VISIBLE_DEVICES"] == std::to_string(visible.size() > 1 ? visible[1] : 1));
}

}  // namespace
}  // namespace loadproof::properties
