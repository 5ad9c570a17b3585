#include "runner/suite.hpp"

#include <map>

#include "case_file/case_schema.hpp"
#include "render/write_image.hpp"
#include "report/json_writer.hpp"
#include "runner/generation.hpp"
#include "runner/stored_case.hpp"
#include "subjects/other_process.hpp"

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

std::string expected_json(const Suite& suite, const Terms& terms) {
    std::string rows;
    for (const auto& entry : suite) {
        const std::string& name = entry.first;
        const cases::Case& example = entry.second;
        const std::string inside = path_within(example);
        JsonWriter row;
        row.value([&] {
            row.field("name", name)
                .field("path", fmt::format("checkpoints/{}{}{}", name, inside.empty() ? "" : "/", inside));
            row.field("refuse", example.damage.has_value());
            row.field("bytes", example.damage ? std::nullopt : std::optional(allowed_for(example, terms).count));
        });
        rows += fmt::format("{}\n  {}", rows.empty() ? "" : ",", row.text());
    }
    return fmt::format(
        R"({{"loadproof_suite": 1, "format": "{}", "quantity": "{}", "layout": "{}", "checkpoints": [{}]}})"
        "\n",
        name_of(terms.format), terms.quantity.name, name_of(terms.can.layout), rows);
}

}  // namespace

Result<std::size_t> write_suite(const laws::Terms& terms, const std::filesystem::path& folder) {
    TRY(make_empty_folder(folder));
    Suite suite;
    add_plainest_cases(suite, terms, Demand::count);
    add_plainest_cases(suite, terms, Demand::refusal);

    std::vector<std::pair<std::string, cases::Image>> images;
    for (const auto& [name, example] : suite) {
        cases::Image& image = images.emplace_back(name + '/', cases::render(example)).second;
        for (auto& [path, node] : image.nodes) node.stretches.clear();  // As the script makes them.
        TRY(make_empty_folder(folder / "checkpoints" / name));
        cases::write_image(image, folder / "checkpoints" / name);
    }
    write_rebuild_script(folder, "checkpoints", images);
    write_new_file(folder / "expected.json", expected_json(suite, terms));
    return suite.size();
}

}  // namespace loadproof::runner
