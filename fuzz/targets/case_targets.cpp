#include <bit>

#include "case_file/case_file.hpp"
#include "fuzz/targets/bodies.hpp"
#include "fuzz/targets/inputs.hpp"
#include "laws/compare.hpp"
#include "runner/case_report.hpp"

namespace loadproof::fuzz {
namespace {

Checked as_checked(std::string_view law, const subjects::Outcome& outcome) {
    if (outcome) return {};
    return std::unexpected(BrokenLaw{fmt::format("{} in {}", name_of(outcome.error().fault), law), outcome.error()});
}

// Large cases are the campaigns' job. Here they would only take the time of a hundred small ones.
bool is_quick(const cases::Case& example) {
    const cases::CaseSize size = cases::size_of(example);
    const cases::GgufModel* gguf = example.gguf();
    return size.files <= 16 && size.tensors <= 64 && (gguf == nullptr || gguf->vocabulary <= 600);
}

}  // namespace

Checked fuzz_case_file(std::string_view input) {
    const auto file = cases::parse_case_file(input);
    if (!file) return require(!file.error().empty(), "a rejection has a reason");
    TRY(require(cases::parse_case_file(cases::case_file_text(*file)) == file, "a case reads back as it was written"));
    if (!is_quick(file->example)) return {};

    for (const auto& [path, node] : cases::render(file->example).nodes) {
        TRY(require(!('/' + path + '/').contains("/../") && !path.starts_with('/') && !node.target.contains("/../"),
                    "a case stays in its folder"));
    }
    // Anyone can write a case, so the truth must be right for all that are valid and not only for those we generate.
    cases::Case in_memory = file->example;
    in_memory.on_disk = false;
    return as_checked("a written case", laws::estimate_is_true(subjects::subject_of(), in_memory));
}

std::optional<LawAndCase> case_from_bytes(std::string_view input) {
    const laws::Law& law = laws::all_laws()[take_number(input, 1) % laws::all_laws().size()];
    auto example = cases::generate(law.recipe, [&input](std::uint64_t bound, const cases::Site& /*site*/) {
        return take_number(input, (static_cast<std::size_t>(std::bit_width(bound - 1)) + 7) / 8) % bound;
    });
    if (!example) return std::nullopt;
    example->on_disk = false;
    return LawAndCase{.law = &law, .example = std::move(*example)};
}

Checked fuzz_laws(std::string_view input) {
    const auto made = case_from_bytes(input);
    if (!made || !is_quick(made->example)) return {};
    if (made->law->runs_the_loader() && made->example.geometry() != nullptr &&
        cases::size_of(made->example).bytes > 65'536)
        return {};
    return as_checked(made->law->name, made->law->check(subjects::subject_of(), made->example));
}

}  // namespace loadproof::fuzz
