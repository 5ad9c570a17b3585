#include <fcntl.h>
#include <fnmatch.h>
#include <sched.h>

#include "cli/command.hpp"
#include "cli/subject_flags.hpp"
#include "core/text.hpp"
#include "io/interrupt.hpp"
#include "report/text_report.hpp"
#include "runner/campaign_report.hpp"
#include "runner/save_finding.hpp"

namespace loadproof::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::uint64_t default_cases = 2000;

unsigned usable_cores() {
    cpu_set_t cores;
    return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<unsigned>(CPU_COUNT(&cores)) : 1;
}

bool matches(const std::string& pattern, const std::string& name) {
    return name.contains(pattern) || ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

void replace_file(const std::string& path, std::string_view text) {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (file && write_all(file.number(), text)) return;
    throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

class CheckCommand final : public Command {
public:
    [[nodiscard]] Help help() const override {
        return {"check", "Hold the estimator to its laws, on generated checkpoints",
                "  loadproof check\n"
                "  loadproof check --seed 7 --time 600 --junit laws.xml\n"
                "  loadproof check --only 'banks.*' --cases 20000\n"
                "  loadproof check --planted own_files_only      # see a bug caught and shrunk"};
    }

    void declare(Flags& flags) override {
        flags.number("--seed", seed_, {0, Bytes::limit - 1}, "One seed and case count give one result (default 1)");
        flags.number("--cases", cases_, {1, UINT32_MAX}, "Cases for each property (default 2000)");
        flags.seconds("--time", time_, "Run this long, or until --cases are done");
        flags.number("--jobs", jobs_, {1, 512}, "Worker processes (default: one for each core)");
        flags.text("--only", "PATTERN", only_, "Only the properties whose names contain this, or match it as a glob");
        flags.text("--out", "DIR", out_, "Where findings are saved (default findings)");
        flags.text("--junit", "FILE", junit_, "Also write a JUnit report");
        flags.toggle("--fail-fast", fail_fast_, "Stop at the first finding, once it is shrunk");
        subject_.declare_planted(flags);
    }

    Ending run(Console& console) override {
        const std::vector<runner::Property> properties = TRY(chosen_properties());
        const runner::CampaignOptions options{.seed = seed_.value_or(1),
                                              .cases = time_ ? cases_ : cases_.value_or(default_cases),
                                              .time = time_,
                                              .jobs = static_cast<unsigned>(jobs_.value_or(usable_cores())),
                                              .fail_fast = fail_fast_,
                                              .must_reach_everything = !cases_ && !time_ && only_.empty()};
        // A run that is cut short must not leave an earlier run's pass behind.
        if (!junit_.empty()) replace_file(junit_, runner::campaign_junit({.gaps = {"the run did not finish"}}));

        defer_interrupts();
        start_ = Clock::now();
        runner::CampaignResult result =
            runner::run_campaign(properties, options, [&](const runner::CampaignResult& so_far) {
                console.progress([&] { return progress_line(so_far, options); });
            });
        const double seconds = seconds_so_far();

        const runner::ReplayCommand replay{.before = console.program() + " replay", .after = subject_.replay_words()};
        for (runner::Finding& finding : result.findings) runner::save_finding(finding, out_, replay);
        if (!junit_.empty()) replace_file(junit_, runner::campaign_junit(result));
        return console.report(
            result.passed() ? Exit::yes : Exit::no, [&] { return runner::campaign_text(result, seconds); },
            [&](JsonWriter& json) { runner::write_campaign(json, result); });
    }

private:
    [[nodiscard]] std::expected<std::vector<runner::Property>, Stop> chosen_properties() const {
        std::vector<runner::Property> properties = runner::properties_of(subject_.subject());
        std::vector<std::string> names;
        names.reserve(properties.size());
        for (const runner::Property& property : properties) names.push_back(property.name);

        std::erase_if(properties, [this](const runner::Property& property) { return !matches(only_, property.name); });
        if (!properties.empty()) return properties;
        return usage_error(fmt::format("--only {} matches none of {}", excerpt(only_), listed(names, names.size())));
    }

    [[nodiscard]] double seconds_so_far() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

    [[nodiscard]] std::string progress_line(const runner::CampaignResult& so_far,
                                            const runner::CampaignOptions& options) const {
        double done = 0;
        if (options.cases)
            done = static_cast<double>(so_far.cases) / static_cast<double>(*options.cases * so_far.properties.size());
        if (options.time)
            done = std::max(done, seconds_so_far() / std::chrono::duration<double>(*options.time).count());
        constexpr std::size_t width = 30;
        return fmt::format("{} {}, {}", bar(static_cast<std::size_t>(done * width), width),
                           counted(so_far.cases, "case"), counted(so_far.findings.size(), "finding"));
    }

    SubjectFlags subject_;
    std::optional<std::uint64_t> seed_;
    std::optional<std::uint64_t> cases_;
    std::optional<std::uint64_t> jobs_;
    std::optional<std::chrono::milliseconds> time_;
    std::string only_;
    std::string out_ = "findings";
    std::string junit_;
    bool fail_fast_ = false;
    Clock::time_point start_;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace loadproof::cli
