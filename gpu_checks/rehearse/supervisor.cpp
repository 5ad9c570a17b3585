#include "rehearse/supervisor.hpp"

#include <fcntl.h>

#include <csignal>
#include <future>
#include <thread>

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "io/interrupt.hpp"
#include "rehearse/descendants.hpp"
#include "report/escape.hpp"

namespace loadproof::rehearse {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Runs in the child. If loadproof is killed the pipe closes, and the kernel then kills the whole group.
void tie_to_the_supervisor(int lifeline) {
    ::fcntl(lifeline, F_SETFD, 0);
    ::fcntl(lifeline, F_SETOWN, -::getpid());
    ::fcntl(lifeline, F_SETSIG, SIGKILL);
    ::fcntl(lifeline, F_SETFL, O_ASYNC);

    // Should memory run out between two looks at it, the kernel takes this program before any other.
    const Descriptor score(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
    std::ignore = write_all(score.number(), "1000");
}

std::string undefined_call_in(std::string_view output) {
    constexpr std::string_view lead = "undefined symbol: ";
    for (std::size_t at = output.find(lead); at != std::string_view::npos; at = output.find(lead, at + 1)) {
        const std::string_view rest = output.substr(at + lead.size());
        const std::string_view name = rest.substr(0, rest.find_first_of(", \r\n"));
        const bool is_cudas = name.starts_with("cu") || name.starts_with("__cuda") || name.starts_with("nvml");
        if (is_cudas && !name.starts_with("curl") && name.size() < rest.size()) return std::string(name);
    }
    return {};
}

class Supervisor final : public Immovable {
public:
    Supervisor(const subjects::Program& program, ledger::LedgerServer& books, const Limits& limits,
               const Watchers& watchers)
        : books_(&books), limits_(&limits), watchers_(&watchers) {
        subjects::Pipe output = subjects::new_pipe();
        const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
        process_ =
            subjects::start_child(program, {nothing.number(), output.write_end.number(), output.write_end.number()},
                                  [this] { tie_to_the_supervisor(lifeline_.read_end.number()); });
        output_ = std::move(output.read_end);
        ::fcntl(output_.number(), F_SETFL, O_NONBLOCK);
    }

    ~Supervisor() override { stop(); }

    Ending run(const Server* server) {
        if (server != nullptr) {
            std::packaged_task task([this, server](const std::stop_token& stop) { server->fill(filling_, stop); });
            filled_ = task.get_future();
            filler_ = std::jthread(std::move(task));
        }
        while (!is_over()) {
            if (books_->serve(10ms, output_.number())) read_output();
        }
        stop();
        while (read_output()) {
        }
        books_->end_all();

        // What a server said before it died may still be on its way.
        if (filled_.valid() && filling_.context > 0) filled_.wait_for(1s);
        if (server != nullptr) ending_.filled_tokens = filling_.tokens;
        ending_.context = filling_.context;
        ending_.time = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start_);
        return ending_;
    }

private:
    bool end_as(Ending::Kind kind, std::string how) {
        ending_.kind = kind;
        ending_.how = std::move(how);
        return true;
    }

    bool is_over() {
        using enum Ending::Kind;
        if (is_interrupted()) throw subjects::Interrupted();
        if (books_->obstacle()) return end_as(met_an_obstacle, "it was stopped");
        if (Clock::now() < next_look_) return false;
        next_look_ = Clock::now() + 10ms;
        if (watchers_->tick) watchers_->tick(filling_);

        if (is_full()) return end_as(finished, "its context was filled");
        if (subjects::has_ended(process_)) {
            const std::optional<std::string> doubt = doubt_of_a_wrapper();
            const int status = stop();
            const bool has_finished = status == 0 && !filler_.joinable();
            if (has_finished && doubt) return end_as(failed, *doubt);
            return end_as(has_finished ? finished : failed, "it " + subjects::described_end(status));
        }
        // A server that is dying breaks off its reply first, and its end says more.
        if (fill_failure_ && Clock::now() > fill_failure_->second + 500ms)
            return end_as(failed, "its context could not be filled: " + fill_failure_->first);
        const std::optional<std::string> limit = limit_met();
        return limit && end_as(met_a_limit, *limit);
    }

    // A script can end well though its engine did not, as with `engine | tee log` or `engine &`.
    std::optional<std::string> doubt_of_a_wrapper() {
        if (books_->has_heard_from(process_)) return std::nullopt;
        const auto deadline = Clock::now() + 200ms;  // What it has just killed may take a moment to go.
        while (books_->ledger().is_any_gpu_memory_held() && Clock::now() < deadline) books_->serve(10ms, -1);
        if (books_->ledger().is_any_gpu_memory_held())
            return "it ended while a process of its own still held GPU memory";
        if (books_->is_a_refusal_unanswered()) return "the process that had asked then failed";
        return std::nullopt;
    }

    bool is_full() {
        if (!filled_.valid() || filled_.wait_for(0s) != std::future_status::ready) return false;
        try {
            filled_.get();
            return true;
        } catch (const std::exception& error) {
            fill_failure_ = {error.what(), Clock::now()};
            return false;
        }
    }

    std::optional<std::string> limit_met() {
        if (Clock::now() - start_ > limits_->time)
            return fmt::format("it was still running after {:g} s; --timeout gives it longer",
                               std::chrono::duration<double>(limits_->time).count());

        // Listing every process of the machine is slow, and reading the memory of a few is not.
        if (Clock::now() >= next_census_) {
            descendants_ = descendants_since(process_);
            drop_cached_holes_of(descendants_);
            if (const auto port = port_open_to_the_network(descendants_))
                return fmt::format("it listened beyond loopback, on port {}; give it the address 127.0.0.1", *port);
            next_census_ = Clock::now() + 100ms;
        }
        ending_.peak_memory = std::max(ending_.peak_memory, memory_of(descendants_));
        if (ending_.peak_memory <= limits_->memory) return std::nullopt;
        return fmt::format("it took more than {} of this machine's memory; --ram-limit gives it more",
                           in_binary_units(limits_->memory));
    }

    // False once there is none.
    bool read_output() {
        constexpr std::size_t kept = 8192;
        std::array<char, 65'536> chunk;
        const ssize_t length = output_ ? ::read(output_.number(), chunk.data(), chunk.size()) : -1;
        if (length == 0) output_ = Descriptor();
        if (length <= 0) return false;

        const std::string_view text(chunk.data(), static_cast<std::size_t>(length));
        if (watchers_->shows_output) show(text);
        std::string& last = ending_.last_output.append(text);
        if (ending_.undefined_call.empty()) ending_.undefined_call = undefined_call_in(last);
        last.erase(0, last.size() - std::min(last.size(), kept));
        return true;
    }

    // An engine prints what the model's header says, and that must stay text.
    void show(std::string_view text) {
        unshown_ += text;
        for (std::size_t end = unshown_.find('\n'); end != std::string::npos; end = unshown_.find('\n')) {
            std::ignore = write_all(STDERR_FILENO, printable(std::string_view(unshown_).substr(0, end)) + '\n');
            unshown_.erase(0, end + 1);
        }
        if (unshown_.size() > 65'536 || process_ == 0) end_the_line();
    }

    void end_the_line() {
        if (!unshown_.empty()) std::ignore = write_all(STDERR_FILENO, printable(std::exchange(unshown_, {})) + '\n');
    }

    // Gives the wait status.
    int stop() {
        if (process_ == 0) return 0;
        ::kill(-process_, SIGKILL);
        const int status = subjects::end_child(std::exchange(process_, 0));
        end_the_line();
        return status;
    }

    ledger::LedgerServer* books_;
    const Limits* limits_;
    const Watchers* watchers_;
    subjects::Pipe lifeline_ = subjects::new_pipe();
    pid_t process_ = 0;
    std::vector<pid_t> descendants_;
    Descriptor output_;
    std::string unshown_;
    Clock::time_point start_ = Clock::now();
    Clock::time_point next_look_;
    Clock::time_point next_census_;
    Ending ending_;

    Filling filling_;
    std::future<void> filled_;
    std::optional<std::pair<std::string, Clock::time_point>> fill_failure_;
    std::jthread filler_;  // It is last, so that it ends before what it uses.
};

}  // namespace

Ending supervise(const subjects::Program& program, const Server* server, ledger::LedgerServer& books,
                 const Limits& limits, const Watchers& watchers) {
    subjects::adopt_orphans();
    return Supervisor(program, books, limits, watchers).run(server);
}

}  // namespace loadproof::rehearse
