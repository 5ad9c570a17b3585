// One libFuzzer binary for every target. It runs the one that --target=NAME gives, or that it is named after.

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "core/text.hpp"
#include "fuzz/targets/target.hpp"
#include "report/escape.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

using namespace loadproof;

const fuzz::Target*& chosen_target() {
    static const fuzz::Target* target = nullptr;
    return target;
}

// Changes one name or number wherever it stands, so that an index and its shards still agree on it.
std::string with_a_token_mutated(std::string text, std::minstd_rand& random) {
    constexpr std::string_view borders = "\"[],: \n";
    const std::size_t inside = text.find_first_not_of(borders, random() % text.size());
    if (inside == std::string::npos) return text;
    const std::size_t start = text.find_last_of(borders, inside) + 1;
    const std::string token = text.substr(start, text.find_first_of(borders, inside) - start);

    std::string other = token + std::string(24, '\0');
    other.resize(LLVMFuzzerMutate(std::bit_cast<std::uint8_t*>(other.data()), token.size(), other.size()));
    for (std::size_t at = text.find(token); at != std::string::npos; at = text.find(token, at + other.size())) {
        text.replace(at, token.size(), other);
    }
    return text;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
    const std::span words(*argv, static_cast<std::size_t>(*argc));
    std::string_view name = words.front();
    name.remove_prefix(name.rfind('/') + 1);
    for (const std::string_view word : words) {
        if (word.starts_with("--target=")) name = word.substr(word.find('=') + 1);
    }
    chosen_target() = fuzz::target_named(name);
    if (chosen_target() != nullptr) return 0;

    fmt::print(stderr, "give --target=NAME, where NAME is one of:\n");
    for (const fuzz::Target& target : fuzz::all_targets())
        fmt::print(stderr, "  {:<20} {}\n", target.name, target.input);
    std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const fuzz::Checked checked = chosen_target()->run({std::bit_cast<const char*>(data), size});
    if (checked) return 0;
    fmt::print(stderr, "LAW BROKEN: {}\n{}\n", checked.error().law, printable(checked.error().failure.detail));
    std::abort();
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
    std::minstd_rand random(seed);
    const bool has_tokens = has_word("checkpoint capture_vs_naive manifest disk", chosen_target()->name);
    if (!has_tokens || size == 0 || random() % 3 != 0) return LLVMFuzzerMutate(data, size, most);
    return with_a_token_mutated({std::bit_cast<const char*>(data), size}, random)
        .copy(std::bit_cast<char*>(data), most);
}
