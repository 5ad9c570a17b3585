#include "machine/cards.hpp"

#include <array>
#include <ranges>

#include "core/size_text.hpp"
#include "core/text.hpp"

namespace loadproof {
namespace {

struct KnownCard {
    std::string_view key;
    std::string_view name;
    Bytes memory;
    ComputeCapability capability;
    int multiprocessors;
};

// The memory is from users' published logs. It moves by some MiB with the driver's version.
// clang-format off
constexpr auto known_cards = std::to_array<KnownCard>({
    {"rtx3090",    "NVIDIA GeForce RTX 3090",          24'124_MiB,  {8, 6},  82},
    {"rtx3060",    "NVIDIA GeForce RTX 3060",          11'909_MiB,  {8, 6},  28},
    {"rtx4090",    "NVIDIA GeForce RTX 4090",          24'092_MiB,  {8, 9},  128},
    {"rtx4080",    "NVIDIA GeForce RTX 4080",          16'049_MiB,  {8, 9},  76},
    {"rtx4060",    "NVIDIA GeForce RTX 4060",          7'782_MiB,   {8, 9},  24},
    {"rtx5090",    "NVIDIA GeForce RTX 5090",          32'111_MiB,  {12, 0}, 170},
    {"rtx5070ti",  "NVIDIA GeForce RTX 5070 Ti",       15'808_MiB,  {12, 0}, 70},
    {"rtx5060ti",  "NVIDIA GeForce RTX 5060 Ti",       15'841_MiB,  {12, 0}, 36},
    {"rtxpro6000", "NVIDIA RTX PRO 6000 Blackwell",    97'250_MiB,  {12, 0}, 188},
    {"a5000",      "NVIDIA RTX A5000",                 24'114_MiB,  {8, 6},  64},
    {"a6000",      "NVIDIA RTX A6000",                 48'676_MiB,  {8, 6},  84},
    {"v100",       "Tesla V100-SXM2-16GB",             16'160_MiB,  {7, 0},  80},
    {"t4",         "Tesla T4",                         15'102_MiB,  {7, 5},  40},
    {"l4",         "NVIDIA L4",                        22'565_MiB,  {8, 9},  58},
    {"l40s",       "NVIDIA L40S",                      45'589_MiB,  {8, 9},  142},
    {"a100",       "NVIDIA A100-SXM4-80GB",            81'151_MiB,  {8, 0},  108},
    {"a100-40gb",  "NVIDIA A100-SXM4-40GB",            40'326_MiB,  {8, 0},  108},
    {"h100",       "NVIDIA H100 80GB HBM3",            81'081_MiB,  {9, 0},  132},
    {"h200",       "NVIDIA H200",                      143'155_MiB, {9, 0},  132},
    {"b200",       "NVIDIA B200",                      182'631_MiB, {10, 0}, 148},
});
// clang-format on

std::unexpected<std::string> unknown_card(std::string_view typed) {
    std::vector<std::string> keys;
    keys.reserve(known_cards.size());
    for (const KnownCard& card : known_cards) keys.emplace_back(card.key);
    std::ranges::sort(keys);
    return std::unexpected(
        fmt::format("{} is not a known card. These are: {}", excerpt(typed), listed(keys, SIZE_MAX)));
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

}  // namespace

std::expected<std::vector<Card>, std::string> cards_named(std::string_view text) {
    std::vector<Card> cards;
    for (const std::string_view item : items_of(text)) {
        std::string key = lower_case(item);
        const std::size_t times_at = key.find('x');
        const auto stated_count = times_at == std::string::npos ? std::nullopt : parse_digits(key.substr(0, times_at));
        if (stated_count) key.erase(0, times_at + 1);

        const auto* known = std::ranges::find(known_cards, key, &KnownCard::key);
        if (known == known_cards.end()) return unknown_card(item);
        const std::uint64_t count = stated_count.value_or(1);
        if (count == 0 || count > most_gpus - cards.size()) return wrong_count();
        cards.insert(cards.end(), count,
                     {std::string(known->name), known->memory, known->capability, known->multiprocessors});
    }
    if (cards.empty()) return unknown_card(text);
    return cards;
}

std::expected<std::vector<Card>, std::string> cards_sized(std::string_view text, ComputeCapability capability) {
    const auto* alike = std::ranges::find(known_cards, capability, &KnownCard::capability);
    const int multiprocessors = (alike != known_cards.end() ? *alike : known_cards.front()).multiprocessors;
    std::vector<Card> cards;
    for (const std::string_view item : items_of(text))
        cards.push_back({"Virtual GPU", TRY(parse_size(item)), capability, multiprocessors});
    if (cards.empty() || cards.size() > most_gpus) return wrong_count();
    return cards;
}

std::expected<ComputeCapability, std::string> parse_capability(std::string_view text) {
    const std::size_t dot = std::min(text.find('.'), text.size());
    const std::uint64_t major = parse_digits(text.substr(0, dot)).value_or(0);
    const std::uint64_t minor = parse_digits(text.substr(std::min(dot + 1, text.size()))).value_or(10);
    if (major < 5 || major > 20 || minor > 9)
        return std::unexpected(excerpt(text) + " is not a compute capability of 5.0 or more, such as 8.6");
    return ComputeCapability{static_cast<int>(major), static_cast<int>(minor)};
}

Bytes cuda_reserve(const Card& card) { return std::max(512_MiB, card.memory.divided_down(64)); }

}  // namespace loadproof
