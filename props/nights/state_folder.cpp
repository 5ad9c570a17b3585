#include <fcntl.h>
#include <sys/file.h>

#include "nights/state.hpp"
#include "runner/stored_case.hpp"

namespace loadproof::nights {
namespace {

namespace fs = std::filesystem;

void remove_drafts_in(const fs::path& folder) {
    if (!fs::is_directory(folder)) return;
    for (const fs::path& each : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
        if (each.filename().native().starts_with(runner::draft_prefix)) fs::remove_all(each);
    }
}

bool holds(const fs::path& file, std::string_view words) {
    return runner::read_small_file(file, cases::largest_case_file).value_or("").contains(words);
}

}  // namespace

std::string in_utc(std::chrono::system_clock::time_point time) {
    const std::chrono::sys_days day = std::chrono::floor<std::chrono::days>(time);
    const std::chrono::year_month_day date(day);
    const std::chrono::hh_mm_ss clock(std::chrono::floor<std::chrono::milliseconds>(time - day));
    return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{date.year()}, unsigned{date.month()},
                       unsigned{date.day()}, clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                       clock.subseconds().count());
}

Result<StateFolder> StateFolder::open(const fs::path& folder) {
    StateFolder state;
    state.folder_ = folder;
    fs::create_directories(folder);
    state.lock_ = Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!state.lock_) throw std::system_error(errno, std::generic_category(), "cannot open " + folder.native());
    if (::flock(state.lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return refuse_and_advise(Code::io_error, folder.native(), "another run is using this state",
                                 "Give each shard its own, and merge them.");

    const fs::path page = folder / "report.html";
    if (fs::exists(fs::symlink_status(page)) && !holds(page, "<title>loadproof")) {
        return refuse_and_advise(Code::io_error, page.native(), "loadproof did not write it, and would overwrite it",
                                 "Move it, or give --state another folder.");
    }
    if (!fs::exists(fs::symlink_status(folder / "summary.json")))
        state.save({.result = {.gaps = {"the run did not finish"}}});
    state.earlier_ = TRY(read_state(folder));
    remove_drafts_in(folder);
    remove_drafts_in(state.findings());
    fs::create_directory(state.findings());
    return state;
}

void StateFolder::save(State state) const {
    state.fuzzing = earlier_.fuzzing;
    const fs::path summary = folder_ / "summary.json";
    const fs::path page = folder_ / "report.html";
    try {
        runner::replace_whole_file(summary, summary_text(state));
        runner::replace_whole_file(page, report_page(state));
    } catch (const std::system_error&) {
        // A full disk still lets files go. A summary that passed has no finding that findings/ does not keep.
        std::error_code ignored;
        if (holds(page, "<title>loadproof: passed")) fs::remove(page, ignored);
        if (holds(summary, R"("ok": true)")) fs::remove(summary, ignored);
        throw;
    }
}

}  // namespace loadproof::nights
