#include <bit>

#include "capture/capture.hpp"
#include "case_file/case_file.hpp"
#include "fuzz/targets/bodies.hpp"
#include "fuzz/targets/inputs.hpp"
#include "laws/compare.hpp"
#include "laws/machine_laws.hpp"
#include "remote/libcurl.hpp"
#include "runner/case_report.hpp"
#include "subjects/image_source.hpp"
#include "subjects/trial.hpp"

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

// The estimator may have a reason to refuse that the oracle knows nothing of. It may not have another number.
Checked agrees_with_the_reading(const cases::Case& example) {
    const subjects::Parts reference;
    const cases::Answer answer = subjects::Trial(reference, example).answer();
    if (!answer.refusal.empty()) return {};
    return as_checked("a manifest", laws::compare_answer(cases::true_answer(example, {}), answer));
}

}  // namespace

Checked fuzz_capture(std::string_view input) {
    const cases::Image image = unpacked(input);
    subjects::ImageSource source(image);
    const Result<cases::Manifest> manifest = capture::manifest_of(source, "");
    if (!manifest) return {};
    for (const cases::ListedFile& file : manifest->files) {
        const cases::Node twin = cases::render(file);
        const cases::Node& original = image.nodes.at(file.path);
        const std::size_t common = std::min(twin.head.size(), original.head.size());
        TRY(require(twin.size == original.size && original.head.starts_with(twin.head.substr(0, common)),
                    "a twin has each file's size and start"));
    }
    return agrees_with_the_reading({.model = *manifest});
}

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
    if (in_memory.machine() != nullptr) {
        const cases::Answer truth = cases::true_ranges(*in_memory.machine());
        return as_checked("a written machine", laws::host_is_as_stored(subjects::subject_of(), in_memory, truth));
    }
    if (in_memory.manifest() != nullptr) return agrees_with_the_reading(in_memory);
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
    if (made->law->name.starts_with("remote.") && !libcurl()) return {};  // As in `check`, which says so.
    if (made->law->runs_the_loader() && made->example.geometry() != nullptr &&
        cases::size_of(made->example).bytes > 65'536)
        return {};
    return as_checked(made->law->name, made->law->check(subjects::subject_of(), made->example));
}

}  // namespace loadproof::fuzz
