#include "runner/generation.hpp"

#include <stdexcept>

#include "case_file/case_file.hpp"
#include "generate/extremes.hpp"
#include "render/pattern.hpp"

namespace loadproof::runner {
namespace {

// Not std::hash: a seed must give the same cases on every platform.
std::uint64_t stable_hash(std::string_view text) {
    std::uint64_t hash = 0;
    for (const char c : text) hash = cases::scrambled(hash + static_cast<unsigned char>(c));
    return hash;
}

}  // namespace

rc::Random random_for(const laws::Law& law, std::uint64_t seed, std::uint64_t index) {
    return rc::Random::Key{seed, stable_hash(law.name), index, 0};
}

cases::Drawn ordinary_case(const laws::Law& law, std::uint64_t seed, std::uint64_t index) {
    if (auto drawn = cases::draw_from(random_for(law, seed, index), law.recipe)) return std::move(*drawn);
    throw std::runtime_error(fmt::format("no case for {} can be drawn: too much is left out", law.name));
}

cases::Drawn generate_case(const laws::Law& law, std::uint64_t seed, std::uint64_t index) {
    if (auto extreme = cases::extreme_case(law.recipe, index)) return {.example = std::move(*extreme)};
    return ordinary_case(law, seed, index);
}

std::uint64_t fingerprint_of(const Case& example) {
    return stable_hash(cases::case_file_text({.example = example})) % Bytes::limit;
}

std::map<std::string, Case> plainest_cases(const cases::Recipe& recipe, Traits wanted) {
    laws::Law source{.name = "plainest", .recipe = recipe};
    // These files are too large to be kept.
    source.recipe.reaches_extremes = false;
    if (recipe.published == cases::Recipe::Published::among_others) source.recipe.published = {};
    std::map<std::string, Case> plainest;
    // It stops once a long run of cases has shown nothing new.
    for (std::uint64_t index = 0, end = 600; index < end && wanted.any(); ++index) {
        const Case example = generate_case(source, 1, index).example;
        for (const std::string& name : cases::names_of(cases::traits_of(example) & wanted)) {
            const std::size_t trait = cases::trait_named(name).value();
            plainest[name] = cases::shrink_case({example}, recipe, 3000,
                                                [trait](const Case& it) { return cases::traits_of(it).test(trait); });
            wanted.reset(trait);
            end = index + 600;
        }
    }
    return plainest;
}

}  // namespace loadproof::runner
