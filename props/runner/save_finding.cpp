#include "runner/save_finding.hpp"

#include <unistd.h>

#include <ranges>

#include "case/paths.hpp"
#include "core/immovable.hpp"
#include "core/text.hpp"
#include "render/write_image.hpp"
#include "report/escape.hpp"
#include "runner/finding_words.hpp"
#include "runner/stored_case.hpp"

namespace loadproof::runner {
namespace {

namespace fs = std::filesystem;

std::string folder_name(const Finding& finding) {
    if (finding.origin == Finding::Origin::shrinking) return fmt::format("{}-unshrunk", name_of(finding.failure.fault));
    constexpr std::size_t most_causes = 3;
    std::vector<std::string> causes = cases::names_of(finding.causes);
    causes.resize(std::min(causes.size(), most_causes));
    std::string name(name_of(finding.failure.fault));
    for (const std::string& cause : causes) name += '-' + cause;
    return name;
}

std::string file_lines(const cases::Image& image) {
    using enum cases::Node::Kind;
    constexpr std::size_t most_files = 20;
    std::string lines;
    for (const auto& [path, node] : image.nodes | std::views::take(most_files)) {
        std::string what = counted(node.size, "byte");
        if (node.kind == unreadable_file) what += ", unreadable";
        if (node.kind == folder) what = "a folder";
        if (node.kind == fifo) what = "a FIFO";
        if (node.kind == link) what = "a link to " + node.target;
        lines += fmt::format("    {}\n", printable(fmt::format("{}  ({})", cases::inside(image.folder, path), what)));
    }
    if (image.nodes.size() > most_files)
        lines += fmt::format("    and {} more\n", grouped(image.nodes.size() - most_files));
    return lines;
}

constexpr std::string_view rebuilding =
    "It is in `checkpoint/`, as sparse files. Git and zip fill in their holes, so attach `rebuild.sh` instead:\n"
    "`sh rebuild.sh FOLDER` makes them again, and needs no loadproof.\n\n";

constexpr std::string_view making =
    "It is in `checkpoint/`, as sparse files. `loadproof make` makes them again from case.json.\n\n";

// A script would hold a vocabulary several times over.
bool suits_a_script(const cases::Image& image) {
    std::size_t held = 0;
    for (const auto& [path, node] : image.nodes) held += node.head.size();
    return held <= std::size_t{4} << 20U;
}

bool is_written_out(const cases::Image& image, Checkpoints checkpoints) {
    std::uint64_t bytes = 0;
    for (const auto& [path, node] : image.nodes) bytes += node.size;
    return cases::can_be_written(image) && (checkpoints == Checkpoints::all || bytes <= std::uint64_t{16} << 20U);
}

std::string_view whereabouts(const cases::Image& image, Checkpoints checkpoints) {
    if (!cases::can_be_written(image)) return "";
    if (!is_written_out(image, checkpoints)) return "`loadproof make` writes it from case.json, as sparse files.\n\n";
    return suits_a_script(image) ? rebuilding : making;
}

std::string_view introduction(const Finding& finding) {
    if (finding.origin == Finding::Origin::device) return "This checkpoint showed it, with the launch in case.json:";
    if (finding.example.machine() != nullptr && finding.origin == Finding::Origin::shrinking)
        return "This machine shows it. It was still being shrunk:";
    if (finding.example.machine() != nullptr && finding.is_confirmed)
        return "This is the plainest machine found that shows it:";
    if (finding.origin == Finding::Origin::shrinking) return "This checkpoint shows it. It was still being shrunk:";
    return finding.is_confirmed ? "This is the smallest checkpoint found that shows it:"
                                : "It did not fail again in a fresh process, so it may depend on earlier cases:";
}

// Whatever comes from the subject or the case is indented, so that Markdown takes it as text.
std::string write_up(const Finding& finding, const cases::Image& image, Checkpoints checkpoints) {
    const std::vector<std::string> causes = cases::names_of(finding.causes);
    std::string text = fmt::format("# {}: {}\n\n{}\n\n", name_of(finding.failure.fault),
                                   causes.empty() ? finding.property : listed(causes, 20), summary_of(finding));
    if (finding.harm) text += fmt::format("Its harm: {}.\n\n", printable(harm_in_words(finding)));
    if (finding.impact.hits > 0) text += fmt::format("In this run {}.\n\n", impact_in_words(finding));
    text += fmt::format("The law `{}` says: {}.\n\n    {}\n\n{}\n\n", finding.property, finding.statement,
                        printable(finding.failure.detail), introduction(finding));
    const bool is_a_machine = finding.example.machine() != nullptr;
    if (!is_a_machine) text += file_lines(image) + '\n';
    if (const std::vector<std::string> lines = evidence_of(finding); !lines.empty()) {
        if (!is_a_machine) text += "This is the part that matters:\n\n";
        for (const std::string& line : lines) text += fmt::format("    {}\n", printable(line));
        text += '\n';
    }
    for (const std::string& line : meanings_of(finding.causes | finding.other_damages))
        text += fmt::format("- {}\n", line);
    if (!causes.empty()) text += '\n';
    constexpr std::string_view of_a_machine = "The files that it was shown are in `machine/`.\n\n";
    return text + fmt::format("{}To see it again:\n\n    {}\n",
                              is_a_machine ? of_a_machine : whereabouts(image, checkpoints),
                              printable(finding.replay_command));
}

// A hidden folder in `out`, which is removed unless it has been given another name.
class Draft final : public Immovable {
public:
    explicit Draft(const fs::path& out) {
        fs::create_directories(out);
        for (int attempt = 0; path_.empty(); ++attempt) {
            const fs::path path = out / fmt::format("{}{}-{}", draft_prefix, ::getpid(), attempt);
            if (fs::create_directory(path)) path_ = path;
        }
    }
    ~Draft() override {
        std::error_code error;
        fs::remove_all(path_, error);
    }

    [[nodiscard]] const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

// False where another run has taken the name meanwhile.
bool write_folder(const fs::path& folder, const std::string& case_text, const std::string& readme,
                  const cases::Image& image, const std::string& name, Checkpoints checkpoints) {
    const Draft draft(folder.parent_path());
    write_new_file(draft.path() / "case.json", case_text);
    write_new_file(draft.path() / "README.md", readme);
    if (is_written_out(image, checkpoints)) {
        fs::create_directory(draft.path() / name);
        cases::write_image(image, draft.path() / name);
    }
    if (cases::can_be_written(image) && suits_a_script(image))
        write_rebuild_script(draft.path(), name, std::array{std::pair(std::string(), image)});
    std::error_code error;
    fs::rename(draft.path(), folder, error);
    if (!error || error == std::errc::directory_not_empty || error == std::errc::file_exists) return !error;
    throw std::system_error(error, "cannot write " + folder.string());
}

}  // namespace

std::string ReplayCommand::of(const std::string& path) const {
    if (const std::size_t at = users_own.find("{}"); at != std::string::npos)
        return std::string(users_own).replace(at, 2, path);
    return fmt::format("{} {}{}", before, shell_word(path), after);
}

bool save_finding(Finding& finding, const fs::path& out, const ReplayCommand& replay, Checkpoints checkpoints) {
    const cases::Image image = cases::render(finding.example);
    const std::string text = cases::case_file_text({.law = finding.property,
                                                    .failure = std::string(name_of(finding.failure.fault)),
                                                    .example = finding.example,
                                                    .expected = cases::true_answer(finding.example, image)});
    for (int attempt = 1;; ++attempt) {
        const fs::path folder = out / (folder_name(finding) + (attempt == 1 ? "" : fmt::format("-{}", attempt)));
        finding.path = folder.generic_string();
        finding.replay_command = replay.of(finding.path);
        const auto text_of = [&folder](const char* name) {
            return read_small_file((folder / name).generic_string(), cases::largest_case_file).value_or("");
        };
        const std::string readme = text_of("README.md");
        const bool is_the_same = text_of("case.json") == text &&
                                 readme.contains(printable(finding.failure.detail) + '\n') &&
                                 readme.ends_with(printable(finding.replay_command) + '\n');
        if (is_the_same) return false;
        if (fs::exists(fs::symlink_status(folder))) continue;
        const std::string name = finding.example.machine() != nullptr ? "machine" : "checkpoint";
        if (write_folder(folder, text, write_up(finding, image, checkpoints), image, name, checkpoints)) return true;
    }
}

void remove_drafts_of(int process, const fs::path& out) {
    std::error_code is_not_there;
    for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(out, is_not_there), {})) {
        if (path.filename().string().starts_with(fmt::format("{}{}-", draft_prefix, process))) fs::remove_all(path);
    }
}

void rewrite_write_up(const Finding& finding, Checkpoints checkpoints) {
    replace_whole_file(fs::path(finding.path) / "README.md",
                       write_up(finding, cases::render(finding.example), checkpoints));
}

void check_can_save_in(const fs::path& out) {
    fs::path existing = fs::absolute(out);
    std::error_code error;
    while (fs::symlink_status(existing, error).type() == fs::file_type::not_found) existing = existing.parent_path();
    try {
        const Draft trial(existing);
    } catch (const fs::filesystem_error& failure) {
        throw std::system_error(failure.code(), "cannot write in " + out.string());
    }
}

}  // namespace loadproof::runner
