#include "runner/suite.hpp"

#include <map>

#include "case_file/case_schema.hpp"
#include "laws/bounds.hpp"
#include "laws/serving_laws.hpp"
#include "render/write_image.hpp"
#include "report/json_writer.hpp"
#include "runner/generation.hpp"
#include "runner/stored_case.hpp"
#include "subjects/other_process.hpp"
#include "subjects/serving.hpp"

namespace loadproof::runner {
namespace {

using namespace laws;
using Suite = std::map<std::string, cases::Case>;

bool has_one_right_answer(const cases::Case& example, const Terms& terms) {
    const Allowed allowed = allowed_for(example, terms);
    return allowed.may_refuse != allowed.may_count && allowed.other_counts.empty() && !allowed.may_count_anything;
}

void add_plainest_cases(Suite& suite, const Terms& terms, Demand demand) {
    const auto recipe = recipe_for(terms, demand);
    if (!recipe) return;
    const auto wanted = demand == Demand::count ? ~cases::Traits() : cases::all_damage_traits();

    for (auto& [name, example] : plainest_cases(*recipe, wanted)) {
        if (has_one_right_answer(example, terms)) suite.emplace(name, std::move(example));
    }
}

void add_served_cases(Suite& suite, const Terms& terms) {
    using enum cases::Feature;
    const Law law = serving_laws(terms).front();
    const cases::Traits wanted =
        cases::all_serving_traits() |
        cases::traits_from({whole_model, grouped_heads, per_layer_heads, stated_head_length, sliding_window, mla,
                            recurrent_state, uncached_tail, indexer, several_sequences, quantised_cache, tied_output,
                            several_experts, large_file, split});
    for (auto& [name, example] : plainest_cases(
             law.recipe, cases::causes_among(wanted) & ~(law.incidental & ~cases::traits_from({whole_model})))) {
        if (terms.quantity.needs_gpus || allowed_cache_for(example).other_counts.empty())
            suite.emplace(name, std::move(example));
    }
}

using Fields = std::function<void(JsonWriter&)>;

// A served case may be asked about more than once.
std::vector<Fields> expectations_of(const cases::Case& example, const std::string& path, const Terms& terms) {
    if (!example.serving) {
        const auto bytes = example.damage ? std::nullopt : std::optional(allowed_for(example, terms).count);
        return {[bytes](JsonWriter& row) { row.field("bytes", bytes); }};
    }
    const auto asked = [&](const Gpus& gpus, const Fields& answer) -> Fields {
        return [settings = settings_of({example, terms.quantity, {}, gpus}, path), answer](JsonWriter& row) {
            for (const Setting& setting : settings)
                std::visit([&](const auto& value) { row.field(setting.name, value); }, setting.value);
            answer(row);
        };
    };
    if (!terms.quantity.needs_gpus)
        return {asked({}, [bytes = allowed_cache_for(example).count](JsonWriter& row) { row.field("bytes", bytes); })};
    const Bounds bounds(example, terms.can);
    if (terms.quantity.name == "device_bytes") {
        return {asked({}, [bounds](JsonWriter& row) {
            row.field("bytes", bounds.enough()).field("at_least", bounds.least()).field("at_most", bounds.most());
        })};
    }
    return {asked(bounds.too_small(), [](JsonWriter& row) { row.field("bytes", 0).field("fits", false); }),
            asked(bounds.ample(), [](JsonWriter& row) { row.field("bytes", 1).field("fits", true); })};
}

std::string expected_json(const Suite& suite, const Terms& terms) {
    std::string rows;
    for (const auto& entry : suite) {
        const std::string& name = entry.first;
        const cases::Case& example = entry.second;
        const std::string inside = path_within(example);
        const std::string path = fmt::format("checkpoints/{}{}{}", name, inside.empty() ? "" : "/", inside);
        for (const Fields& expectation : expectations_of(example, path, terms)) {
            JsonWriter row;
            row.value([&] {
                row.field("name", name).field("path", path);
                expectation(row.field("refuse", example.damage.has_value()));
            });
            rows += fmt::format("{}\n  {}", rows.empty() ? "" : ",", row.text());
        }
    }
    return fmt::format(
        R"({{"loadproof_suite": 1, "format": "{}", "quantity": "{}", "layout": "{}", "checkpoints": [{}]}})"
        "\n",
        name_of(terms.format), terms.quantity.name, name_of(terms.can.layout), rows);
}

}  // namespace

Result<std::size_t> write_suite(const laws::Terms& terms, const std::filesystem::path& folder) {
    Suite suite;
    if (terms.quantity.needs_a_cache) {
        add_served_cases(suite, terms);
    } else {
        add_plainest_cases(suite, terms, Demand::count);
        add_plainest_cases(suite, terms, Demand::refusal);
    }

    TRY(fill_empty_folder(folder, [&] {
        std::vector<std::pair<std::string, cases::Image>> images;
        for (const auto& [name, example] : suite) {
            cases::Image& image = images.emplace_back(name + '/', cases::render(example)).second;
            for (auto& [path, node] : image.nodes) node.stretches.clear();  // As the script makes them.
            std::filesystem::create_directories(folder / "checkpoints" / name);
            cases::write_image(image, folder / "checkpoints" / name);
        }
        write_rebuild_script(folder, "checkpoints", images);
        write_new_file(folder / "expected.json", expected_json(suite, terms));
        return Result<void>();
    }));
    return suite.size();
}

}  // namespace loadproof::runner
