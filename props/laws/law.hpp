#pragma once

#include <vector>

#include "generate/recipe.hpp"
#include "subjects/subject.hpp"
#include "subjects/trial.hpp"

namespace loadproof::laws {

using namespace subjects;
using cases::Recipe;

// A law that nothing can break proves nothing, so the tests see this planted bug fail it in this way.
struct Counterexample {
    std::string bug;
    Fault fault{};
};

// What a law asks, if asking is all that it does. It then runs on any subject that claims that much.
struct Asks {
    std::string_view quantity;
    std::vector<cases::Format> formats;
    std::vector<cases::Feature> features;
};

// Written once, and driven by campaigns, RapidCheck, replay and fuzzers alike.
struct Law {
    std::string name;
    std::string statement;
    Recipe recipe;
    std::function<Outcome(const Subject&, const Case&)> check;
    Counterexample broken_by;
    std::optional<Asks> asks;  // Null where it looks into the subject's parts.

    bool asks_a_judge = false;
    bool has_an_opening = false;        // A run that is given no count of cases starts with fixed ones.
    std::string_view engine = "banks";  // Whose rules it is about.
    std::uint64_t cost = 1;             // A run that is given no count of cases takes only one in so many.
    std::string group;                  // A finding can stand only for failures in its own group.
    cases::Traits incidental;           // They come with its cases, and are named as no finding's cause.

    [[nodiscard]] bool runs_the_loader() const { return recipe.size == Recipe::Size::loadable; }
};

// Those that the reference is held to by default.
[[nodiscard]] const std::vector<Law>& all_laws();
[[nodiscard]] const Law* law_named(std::string_view name);

[[nodiscard]] std::vector<Law> engine_laws();
[[nodiscard]] std::vector<Law> index_laws();
[[nodiscard]] std::vector<Law> bank_laws();
[[nodiscard]] std::vector<Law> plan_laws();
[[nodiscard]] std::vector<Law> cache_laws();
[[nodiscard]] std::vector<Law> report_laws();
[[nodiscard]] std::vector<Law> doubt_laws();
[[nodiscard]] std::vector<Law> remote_laws();
[[nodiscard]] std::vector<Law> whole_model_laws();
[[nodiscard]] std::vector<Law> capture_laws();
[[nodiscard]] std::vector<Law> host_laws();

}  // namespace loadproof::laws
