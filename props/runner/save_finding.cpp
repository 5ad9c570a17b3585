#include "runner/save_finding.hpp"

#include "cases/write_image.hpp"
#include "core/text.hpp"
#include "report/escape.hpp"
#include "runner/rebuild_script.hpp"
#include "runner/stored_case.hpp"

namespace loadproof::runner {
namespace {

namespace fs = std::filesystem;

std::string folder_name(const Finding& finding) {
    constexpr std::size_t most_causes = 3;
    std::vector<std::string> causes = cases::names_of(finding.causes);
    causes.resize(std::min(causes.size(), most_causes));
    std::string name(name_of(finding.failure.fault));
    for (const std::string& cause : causes) name += '-' + cause;
    return name;
}

std::string file_lines(const cases::Image& image) {
    using enum cases::Node::Kind;
    std::string lines;
    for (const auto& [path, node] : image.nodes) {
        std::string what = counted(node.size, "byte");
        if (node.kind == unreadable_file) what += ", unreadable";
        if (node.kind == folder) what = "a folder";
        if (node.kind == fifo) what = "a FIFO";
        if (node.kind == link) what = "a link to " + node.target;
        lines += fmt::format("    {}\n", printable(fmt::format("{}  ({})", path, what)));
    }
    return lines;
}

constexpr std::string_view rebuilding =
    "It is in `checkpoint/`, as sparse files. Git and zip fill in their holes, so attach `rebuild.sh` instead:\n"
    "`sh rebuild.sh FOLDER` makes them again, and needs no loadproof.\n\n";

std::string_view introduction(const Finding& finding) {
    if (finding.origin == Finding::Origin::device) return "This checkpoint showed it, with the launch in case.json:";
    return finding.is_confirmed ? "This is the smallest checkpoint found that shows it:"
                                : "It did not fail again in a fresh process, so it may depend on earlier cases:";
}

// Whatever comes from the subject or the case is indented, so that Markdown takes it as text.
std::string write_up(const Finding& finding, const cases::Image& image) {
    const std::vector<std::string> causes = cases::names_of(finding.causes);
    return fmt::format(
        "# {}: {}\n\n"
        "The law `{}` says: {}.\n\n    {}\n\n"
        "{}\n\n{}\n"
        "{}To see it again:\n\n    {}\n",
        name_of(finding.failure.fault), causes.empty() ? finding.property : listed(causes, 20), finding.property,
        finding.statement, printable(finding.failure.detail), introduction(finding), file_lines(image),
        cases::can_be_written(image) ? rebuilding : "", printable(finding.replay_command));
}

}  // namespace

void save_finding(Finding& finding, const fs::path& out, const ReplayCommand& replay) {
    const cases::Image image = cases::render(finding.example);
    const std::string text = cases::case_file_text({.law = finding.property,
                                                    .failure = std::string(name_of(finding.failure.fault)),
                                                    .example = finding.example,
                                                    .expected = cases::true_answer(finding.example, image)});
    fs::create_directories(out);
    for (int attempt = 1;; ++attempt) {
        const fs::path folder = out / (folder_name(finding) + (attempt == 1 ? "" : fmt::format("-{}", attempt)));
        finding.path = folder;
        finding.replay_command = fmt::format("{} {}{}", replay.before, shell_word(finding.path), replay.after);
        const auto holds = [&folder](const char* name, const std::string& content) {
            return read_small_file(folder / name, cases::largest_case_file).value_or("") == content;
        };
        if (holds("case.json", text) && holds("README.md", write_up(finding, image))) return;  // Found before.
        if (fs::exists(fs::symlink_status(folder)) || !fs::create_directory(folder)) continue;

        write_new_file(folder / "README.md", write_up(finding, image));
        if (cases::can_be_written(image)) {
            fs::create_directory(folder / "checkpoint");
            cases::write_image(image, folder / "checkpoint");
            write_rebuild_script(folder, "checkpoint", std::array{std::pair(std::string(), image)});
        }
        return write_new_file(folder / "case.json", text);  // Last, so that it marks a whole folder.
    }
}

}  // namespace loadproof::runner
