#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "case/published.hpp"
#include "generate/claims.hpp"
#include "generate/draw.hpp"
#include "oracle/truth.hpp"

namespace loadproof::cases {

// Which cases a law is about. It steers the generator, and says whether a stored or shrunk case is one of them.
struct Recipe {  // NOLINT(clang-analyzer-optin.performance.Padding): its fields are in the order of their meaning.
    enum class Health : std::uint8_t { healthy, damaged, either, any_index_state };
    enum class Size : std::uint8_t { ordinary, writable, loadable, near_limit };

    // With the last, the cache may be one that must be refused.
    enum class Cache : std::uint8_t { never, sometimes, sized, any };

    // Whole models are taken wherever a decoder is, or everywhere. The last two draw no other kind.
    enum class Whole : std::uint8_t { as_decoders, taken, drawn, only };

    // Whether whole models are drawn from published shapes. Only with the last must they keep them as they shrink.
    enum class Published : std::uint8_t { never, among_others, always, only };

    // Which manifests it takes, beside the cases that it draws.
    enum class Manifests : std::uint8_t { none, with_known_banks, with_an_answer, all };

    std::vector<Format> formats;  // One that is listed twice is drawn twice as often.
    Health health{};
    Size size{};
    bool has_index = false;
    bool has_banks = false;
    bool has_launch = false;
    bool reads_headers = false;
    bool is_in_memory = false;
    Cache cache{};
    std::string architecture;  // Of the decoder, or a whole model's model_type. Empty for any.
    Whole whole{};
    Published published{};
    const PublishedModel* published_model = nullptr;  // These two are drawn unless they are set.
    const Form* form = nullptr;
    Claims claims;
    std::optional<std::uint64_t> parameters;  // Of a whole model, to within a quarter.
    std::optional<Layout> layout;
    Traits excluded;
    Manifests manifests{};
    std::shared_ptr<const Manifest> around;  // If it is set, every case is drawn around this model.

    bool reaches_extremes = false;

    // If it is set, every case is served by this engine on so many GPUs, and only if `can_be_served` says so.
    std::optional<Serving> serving;
    std::vector<std::string> cache_types;  // Those that the engine has, beside F16.
    bool is_rehearsed = false;             // An engine will really run it, and fill its context.
    std::function<bool(const Case&)> can_be_served;

    // If it is set, every case is deployed on this engine. Its model is of one of these types, if there are any.
    std::string engine;
    std::vector<std::string> model_types;
    bool takes_judged_only = false;

    [[nodiscard]] bool admits(const Case& example) const;

    // The same recipe around a healthy model. Null where that gives it no case.
    [[nodiscard]] std::optional<Recipe> drawn_around(std::shared_ptr<const Manifest> model) const;
};

// One attempt, which is null if it came out invalid or off the recipe. Few do.
[[nodiscard]] std::optional<Case> generate(const Recipe& recipe, Choose choose);

}  // namespace loadproof::cases
