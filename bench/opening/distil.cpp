// Prints generated cases that between them take every edge of the reference's rules that a long run takes.
#include <algorithm>
#include <iostream>
#include <set>

#include "case_file/case_file.hpp"
#include "edges.hpp"
#include "laws/quantity_laws.hpp"
#include "render/image.hpp"
#include "runner/generation.hpp"
#include "runner/property.hpp"
#include "subjects/serving.hpp"

namespace loadproof::runner {
namespace {

using Edges = std::set<std::size_t>;

constexpr std::uint64_t seed = 1'000'003;  // No user is likely to choose it.
constexpr std::uint64_t cases_of_each_law = 1500;
constexpr std::uint64_t shrink_steps = 150;

Edges edges_of(const Case& example, const laws::Terms& terms) {
    const std::span<char> counters = edge_counters();
    std::ranges::fill(counters, 0);
    if (example.serving) {
        // The engine's last answer is kept, so it is asked about a twin.
        Case twin = example;
        twin.serving->first_gpu += 1;
        std::ignore =
            terms.quantity.needs_gpus ? served_needs_of(twin).has_value() : served_caches_of(twin).has_value();
    } else {
        std::ignore = subject_of().ask({example, terms.quantity, example.request.layout});
    }
    Edges edges;
    for (std::size_t edge = 0; edge < counters.size(); ++edge) {
        if (counters[edge] != 0) edges.insert(edges.end(), edge);
    }
    return edges;
}

void distil(const laws::Law& law, const laws::Terms& terms, Edges& taken) {
    for (std::uint64_t index = 0; index < cases_of_each_law; ++index) {
        const cases::Drawn drawn = ordinary_case(law, seed, index);
        std::vector<std::size_t> fresh;
        std::ranges::set_difference(edges_of(drawn.example, terms), taken, std::back_inserter(fresh));
        if (fresh.empty()) continue;
        const Case example = cases::shrink_case(drawn, law.recipe, shrink_steps, [&](const Case& candidate) {
            return std::ranges::includes(edges_of(candidate, terms), fresh);
        });
        taken.merge(edges_of(example, terms));
        taken.insert(fresh.begin(), fresh.end());
        const cases::CaseFile file{.example = example, .expected = cases::true_answer(example, cases::render(example))};
        std::cout << cases::case_file_text(file);
    }
    std::cerr << law.name << ": " << taken.size() << " edges so far\n";
}

void distil_each_law() {
    using enum cases::Format;
    Edges taken;
    const auto add = [&taken](cases::Format format, std::string_view quantity, const cases::Serving& serving = {}) {
        const Capabilities can{.formats = {format}, .quantities = {&quantity_named(quantity)}, .serving = serving};
        for (const laws::Law& law : laws::quantity_laws(can)) distil(law, laws::terms_of(can).front(), taken);
    };
    for (const cases::Format format : {safetensors, gguf}) {
        for (const char* quantity : {"tensor_bytes", "bank_bytes", "cache_bytes"}) add(format, quantity);
    }
    add(table, "bank_bytes");
    add(gguf, "device_bytes");
    add(safetensors, "cache_bytes", {.engine = "vllm"});
    add(safetensors, "device_bytes", {.engine = "vllm"});
}

}  // namespace
}  // namespace loadproof::runner

int main() { loadproof::runner::distil_each_law(); }
