#include "rehearse/supervisor.hpp"

#include <fcntl.h>

#include <bit>
#include <csignal>
#include <future>
#include <thread>

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "os/interrupt.hpp"
#include "rehearse/descendants.hpp"
#include "rehearse/machine/host_meter.hpp"
#include "rehearse/server_finder.hpp"

namespace loadproof::rehearse {
namespace {

using ledger::Clock;
using namespace std::chrono_literals;

// Runs in the child.
void introduce_itself(int pipe) {
    const auto number = std::bit_cast<std::array<char, sizeof(pid_t)>>(::getpid());
    std::ignore = write_all(pipe, {number.data(), number.size()});

    // Should memory run out between two looks at it, the kernel takes this program before any other.
    const Descriptor score(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
    std::ignore = write_all(score.number(), "1000");
}

class Supervisor final : public Immovable {
public:
    Supervisor(const subjects::Program& program, ledger::LedgerServer& books, const Limits& limits,
               const Watchers& watchers)
        : books_(&books),
          limits_(&limits),
          watchers_(&watchers),
          said_(Secrets(program.command), watchers.shows_output) {
        subjects::Pipe output = subjects::new_pipe();
        const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
        subjects::Pipe introduction = subjects::new_pipe();
        process_ =
            subjects::start_child(program, {nothing.number(), output.write_end.number(), output.write_end.number()},
                                  [&introduction] { introduce_itself(introduction.write_end.number()); });
        introduction.write_end = Descriptor();
        if (::read(introduction.read_end.number(), &command_, sizeof command_) != sizeof command_) command_ = process_;
        descendants_ = {command_};
        if (limits.of_its_host) meter_.emplace(*limits.of_its_host);
        output_ = std::move(output.read_end);
        ::fcntl(output_.number(), F_SETFL, O_NONBLOCK);
    }

    ~Supervisor() override { stop(); }

    Ending run(const Server* server) {
        if (server != nullptr) start_to_fill(*server);
        while (!is_over()) {
            if (books_->serve(10ms, output_.number())) read_output();
        }
        stop();
        while (read_output()) {
        }
        books_->end_all();
        ending_.said = said_.finish();

        // What a server said before it died may still be on its way.
        if (filled_.valid() && filling_.context > 0) filled_.wait_for(1s);
        if (filler_.joinable()) ending_.filled_tokens = filling_.tokens;
        ending_.turns = filling_.turns;
        if (meter_) ending_.host_need = meter_->peak();
        ending_.context = filling_.context;
        ending_.image_side = filling_.image_side;
        ending_.time = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start_);
        return ending_;
    }

private:
    void start_to_fill(const Server& server) {
        filling_.most_turns = limits_->turns;
        filling_.may_cut_the_chat_short = !meter_ && !limits_->turns;
        std::packaged_task task([this, &server](const std::stop_token& stop) { server.fill(filling_, stop); });
        filled_ = task.get_future();
        filler_ = std::jthread(std::move(task));
    }

    bool end_as(Ending::Kind kind, std::string how) {
        ending_.kind = kind;
        ending_.how = std::move(how);
        return true;
    }

    bool is_over() {
        using enum Ending::Kind;
        if (is_interrupted()) throw subjects::Interrupted();
        if (books_->obstacle()) return end_as(met_an_obstacle, "it was stopped");
        if (meter_) meter_->look_at(descendants_, *books_);
        if (meter_ && meter_->peak() > meter_->room()) return end_as(outgrew_its_host, "it was stopped");
        if (Clock::now() < next_look_) return false;
        next_look_ = Clock::now() + 10ms;
        if (watchers_->tick) watchers_->tick(filling_, said_.last_line());

        if (is_full()) {
            look_at_the_host();
            return end_in_failure(books_->connected()) || end_as(finished, "its context was filled");
        }
        if (subjects::has_ended(process_)) return end_with_the_command();

        // A server that is dying breaks off its reply first, and its end says more.
        if (fill_failure_ && Clock::now() > fill_failure_->second + 500ms) {
            end_in_failure({});
            return end_as(failed, "its context could not be filled: " + fill_failure_->first);
        }
        // A server may never answer the request that its worker died of.
        if (filling_.context > 0 && end_in_failure(books_->connected()) && ending_.refusing_gpu) return true;
        const std::optional<std::string> limit = limit_met();
        if (!limit) return false;
        // A launcher may wait for ever for a worker that has run out of memory.
        return (end_in_failure(books_->connected()) && ending_.refusing_gpu) || end_as(met_a_limit, *limit);
    }

    // False where no process but those has failed.
    bool end_in_failure(const std::set<pid_t>& running) {
        books_->catch_up();
        const std::optional<ledger::Failure> failure = books_->fates().failure(running);
        if (!failure) return false;
        ending_.refusing_gpu = failure->refusing_gpu;
        const std::string how = failure->wait_status ? subjects::described_end(*failure->wait_status) : "then failed";
        return end_as(Ending::Kind::failed, (failure->process == command_ ? "it " : "a process of its own ") + how);
    }

    // A script can end well though its engine did not, as with `engine | tee log` or `engine &`.
    bool end_with_the_command() {
        using enum Ending::Kind;
        const auto deadline = Clock::now() + 200ms;  // What it has just killed may take a moment to go.
        while (has_left_work_running() && Clock::now() < deadline) books_->serve(10ms, -1);
        const bool is_unfinished = has_left_work_running();
        const std::set<pid_t> running = books_->connected();
        const int status = stop();
        books_->fates().note_end(command_, status);

        const bool has_a_failure = end_in_failure(running);
        if (has_a_failure && (ending_.refusing_gpu || status == 0)) return true;
        if (status != 0 || filler_.joinable()) return end_as(failed, "it " + subjects::described_end(status));
        if (is_unfinished) return end_as(failed, "it ended while a process of its own was still running");
        return end_as(finished, "it exited with status 0");
    }

    // An engine may leave a daemon behind. What a mere launcher leaves may be an engine that has yet to start.
    bool has_left_work_running() {
        books_->catch_up();
        if (!books_->connected().empty()) return true;
        return !books_->fates().has_used_a_gpu(command_) &&
               std::ranges::any_of(descendants_since(process_), is_running);
    }

    // Weights are mapped while they are copied to a GPU too, so what counts is what is mapped when the GPUs are
    // fullest.
    void look_at_the_host() {
        descendants_ = descendants_since(process_);
        std::erase(descendants_, process_);
        ending_.peak_private = std::max(ending_.peak_private, private_memory_of(descendants_));
        const Bytes held = books_->ledger().held_on_gpus();
        if (held < most_held_ && filling_.tokens == 0) return;
        most_held_ = held;
        // A program unmaps its files as it ends, so a figure that has fallen counts only once it is seen twice.
        if (std::ranges::none_of(descendants_, is_running)) return;
        const Bytes mapped = mapped_weights_of(descendants_);
        ending_.mapped_weights = std::max(mapped, std::exchange(last_mapped_, mapped));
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
            look_at_the_host();
            drop_cached_holes_of(descendants_);
            if (const auto port = port_open_to_the_network(descendants_))
                return fmt::format("it listened beyond loopback, on port {}; give it the address 127.0.0.1", *port);
            if (!filler_.joinable()) found_ = finder_.idle_server_among(descendants_);
            if (!filler_.joinable() && found_) start_to_fill(*found_);
            next_census_ = Clock::now() + 100ms;
        }
        ending_.peak_memory = std::max(ending_.peak_memory, memory_of(descendants_, shared_at_start_));
        ending_.peak_private = std::max(ending_.peak_private, private_memory_of(descendants_));
        filling_.is_near_its_limit = ending_.peak_memory > limits_->memory.divided_down(2);
        if (ending_.peak_memory <= limits_->memory) return std::nullopt;
        return fmt::format("it took more than {} of this machine's memory; --ram-limit gives it more",
                           in_binary_units(limits_->memory));
    }

    // False once there is none.
    bool read_output() {
        std::array<char, 65'536> chunk;
        const ssize_t length = output_ ? ::read(output_.number(), chunk.data(), chunk.size()) : -1;
        if (length == 0) output_ = Descriptor();
        if (length <= 0) return false;

        said_.add({chunk.data(), static_cast<std::size_t>(length)});
        return true;
    }

    // Gives the wait status.
    int stop() {
        if (process_ == 0) return 0;
        return subjects::end_child(std::exchange(process_, 0));
    }

    ledger::LedgerServer* books_;
    const Limits* limits_;
    const Watchers* watchers_;
    EngineOutput said_;
    pid_t command_ = 0;
    pid_t process_ = 0;  // Its warden, until that is stopped.
    std::vector<pid_t> descendants_;
    Descriptor output_;
    Bytes most_held_;
    Bytes last_mapped_;
    Bytes shared_at_start_ = shared_memory_in_use();
    Clock::time_point start_ = Clock::now();
    Clock::time_point next_look_;
    Clock::time_point next_census_;
    std::optional<HostMeter> meter_;
    Ending ending_;

    ServerFinder finder_;
    std::unique_ptr<Server> found_;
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
