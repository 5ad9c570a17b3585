#include "rehearse/trace.hpp"

#include <filesystem>

namespace loadproof::rehearse {
namespace {

constexpr std::string_view trace_start = R"({"loadproof_trace": 1, "traceEvents": [)";
constexpr std::string_view trace_end = "\n]}\n";
constexpr std::uint32_t host_track = 1;

std::uint32_t track_of(std::uint32_t gpu) { return host_track + 1 + gpu; }

}  // namespace

bool Trace::may_replace(const std::string& path) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error) || std::filesystem::is_empty(path, error)) return true;
    std::string start(trace_start.size(), '\0');
    std::ifstream file(path);
    start.resize(static_cast<std::size_t>(file.read(start.data(), std::ssize(start)).gcount()));
    return !start.empty() && trace_start.starts_with(start);  // A full disk may have cut it short.
}

Trace::Trace(std::string path, const std::vector<ledger::Gpu>& gpus) : path_(std::move(path)), file_(path_) {
    check();
    file_ << trace_start;
    const auto name_track = [this](std::uint32_t track, const std::string& name) {
        write_event("M", "process_name", track,
                    [&](JsonWriter& json) { json.field("args", [&] { json.field("name", name); }); });
    };
    name_track(host_track, "pinned host memory");
    for (std::uint32_t gpu = 0; gpu < gpus.size(); ++gpu)
        name_track(track_of(gpu), fmt::format("GPU {}: {}", gpu, gpus[gpu].card.name));
    file_.flush();
}

void Trace::add(const ledger::Event& event) {
    using enum ledger::Event::Act;
    const ledger::Block& block = event.block;
    const std::uint32_t track = is_on_the_host(block.kind) ? host_track : track_of(block.gpu);
    const auto write_size = [&block](JsonWriter& json) {
        json.field("args", [&] { json.field("bytes", std::min(block.bytes, Bytes::limit - 1)); });
    };
    if (event.act == refused)
        return write_event("i", "refused", track, [&](JsonWriter& json) { write_size(json.field("s", "p")); });

    write_event(event.act == allocated ? "b" : "e", name_of(block.kind), track,
                [&](JsonWriter& json) { write_size(json.field("cat", "allocation").field("id", event.serial)); });
    write_event("C", "live", track,
                [&](JsonWriter& json) { json.field("args", [&] { json.field("bytes", event.live_bytes); }); });
}

Trace::~Trace() {
    if (file_.is_open()) file_ << trace_end;
}

void Trace::finish() {
    file_ << trace_end;
    file_.close();
    check();
}

void Trace::write_event(std::string_view phase, std::string_view name, std::uint32_t track,
                        const std::function<void(JsonWriter&)>& more_fields) {
    const auto time = std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - start_);
    JsonWriter json;
    json.value([&] {
        more_fields(
            json.field("ph", phase).field("name", name).field("pid", track).field("tid", 0).field("ts", time.count()));
    });
    file_ << (std::exchange(has_events_, true) ? ",\n" : "\n") << json.text();
}

void Trace::check() const {
    if (!file_) throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
}

}  // namespace loadproof::rehearse
