#include <algorithm>
#include <cmath>
#include <functional>

#include "case/types.hpp"
#include "checkpoint/numbered_names.hpp"
#include "core/size_text.hpp"
#include "core/text.hpp"
#include "formats/lfs_pointer.hpp"
#include "fuzz/targets/bodies.hpp"
#include "fuzz/targets/inputs.hpp"
#include "io/text_file.hpp"
#include "machine/cuda_gpus.hpp"
#include "machine/host_probe.hpp"
#include "machine/machine_flags.hpp"
#include "machine/proc_text.hpp"
#include "report/escape.hpp"
#include "report/machine_file.hpp"

namespace loadproof::fuzz {
namespace {

using ParsedSize = std::expected<Bytes, std::string>;

// To a double's precision.
double naive_size(const std::string& text) {
    const std::size_t unit_at = std::min(text.find_first_not_of("0123456789. \t\r\n"), text.size());
    std::string unit(trimmed(std::string_view(text).substr(unit_at)));
    for (char& c : unit) c = static_cast<char>(std::tolower(c));

    double size = std::strtod(text.substr(0, unit_at).c_str(), nullptr);
    const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgtp").find(unit.front());
    for (std::size_t i = 0; i < power; ++i) size *= unit.size() == 2 && unit.back() == 'b' ? 1000 : 1024;
    return size;
}

Checked obeys_the_laws_of_sizes(ParsedSize (*parse)(std::string_view), std::string_view input) {
    const ParsedSize size = parse(input);
    if (input.contains(',')) return require(!size && size.error().contains("comma"), "a comma is refused by name");
    if (!size) return require(parse_digits(input).value_or(Bytes::limit) >= Bytes::limit, "a plain count is a size");

    std::string shouted(input);
    for (char& c : shouted) c = static_cast<char>(std::toupper(c));
    TRY(require(parse(shouted) == size, "letter case does not matter"));
    TRY(require(parse(std::to_string(size->count())) == size, "a size in bytes reads as itself"));
    const double naive = naive_size(shouted);
    return require(std::abs(static_cast<double>(size->count()) - naive) <= 1 + (naive * 1e-15),
                   "a size is its number times its unit");
}

ParsedSize parse_size_carelessly(std::string_view text) {
    const std::vector<char> copy(text.begin(), text.end());
    const volatile char* after_the_end = std::to_address(copy.end());
    if (text.ends_with("5.") && *after_the_end == '0') return 0_B;  // Looks for the digit after a point.
    return parse_size(text.substr(0, text.find(",5")));             // Takes "1,5GiB" for one byte.
}

ParsedSize parse_size_greedily(std::string_view text) {
    static volatile bool for_ever = true;
    while (text.starts_with('-') && for_ever) {
    }
    const std::string hoard(text.contains(',') ? std::size_t{3} << 30U : 0, ' ');
    return parse_size(hoard + std::string(text));
}

}  // namespace

Checked fuzz_size(std::string_view input) { return obeys_the_laws_of_sizes(parse_size, input); }
Checked fuzz_canary(std::string_view input) { return obeys_the_laws_of_sizes(parse_size_carelessly, input); }
Checked fuzz_greedy_canary(std::string_view input) { return obeys_the_laws_of_sizes(parse_size_greedily, input); }

Checked fuzz_machine_text(std::string_view input) {
    const ReadSystemFile read = system_files_in(input);
    const Host host = probe_host(read);
    TRY(require(host.system == System::linux || input.contains("icrosoft") || input.contains('!'),
                "WSL is not taken for granted"));
    const std::optional<Bytes> free = host.free;
    TRY(require(free.has_value() == host.unknown_because.empty(), "an unknown figure has its reason"));
    if (!free) {
        // Each of these says that there may be a limit, so one that cannot be understood rightly leaves no figure.
        const auto is_absent = [&read](const char* path) { return read(path) == std::unexpected(ENOENT); };
        const bool has_no_limit =
            std::ranges::all_of(std::array{"/cgroup", "/online", "/overcommit_memory", "/limits"}, is_absent);
        return require(!has_no_limit || !kib_field(read("/meminfo").value_or(""), "MemAvailable"),
                       "with no sign of a limit, MemAvailable is enough");
    }

    const std::string meminfo = read("/meminfo").value_or("");
    const auto available = kib_field(meminfo, "MemAvailable");
    TRY(require(available && meminfo.contains(fmt::format("{} kB", available->count() / 1024)),
                "a reading is in the text"));
    TRY(require(*free <= *available, "no more is free than MemAvailable"));

    const Membership cgroup = membership_in(read("/cgroup").value_or("")).value();
    const SystemText limit = read(cgroup.is_v1 ? "/memory.limit_in_bytes" : "/memory.max");
    return require(cgroup.path.empty() || !limit || *free <= cgroup_figure(*limit),
                   "no more is free than the cgroup's limit");
}

Checked fuzz_machine_file(std::string_view input) {
    const auto read = [](std::string text) {
        TextFile file("machine.json", std::move(text));
        return read_machine_file(file);
    };
    const Result<Machine> machine = read(std::string(input));
    if (!machine) return require(machine.error().message.contains("machine.json"), "a refusal names the file");
    const std::string saved = machine_file_text(*machine);
    const Result<Machine> again = read(saved);
    TRY(require(again && machine_file_text(*again) == saved, "a machine reads back as it was saved"));

    const auto stated = MachineFlags{.saved = *machine}.stated(true);
    if (!stated) return require(!machine->has_device(), "any GPUs that a file has can be planned for");
    for (std::size_t number = 0; const ReservedCard& gpu : reserved_cards(*stated, {}))
        TRY(require(gpu.room() <= machine->free_on(number++), "a GPU has no more room than was saved as free"));
    return {};
}

Checked fuzz_lfs_pointer(std::string_view input) {
    const auto declared_by = [](std::string_view text) {
        TextFile file("a.safetensors", std::string(text));
        return read_lfs_pointer(file).value_or(std::nullopt);
    };
    const auto declared = declared_by(input);
    const std::uint64_t size = std::hash<std::string_view>{}(input) % Bytes::limit;
    TRY(require(declared_by(cases::Node::lfs_pointer_to({.size = size}).head) == Bytes::of(size),
                "a whole pointer gives its size"));
    if (!declared) return {};
    TRY(require(input.contains(std::to_string(declared->count())), "the size is in the text"));
    for (std::size_t cut = 1; cut < std::min<std::size_t>(input.size(), 24); ++cut) {
        const auto shorter = declared_by(input.substr(0, input.size() - cut));
        TRY(require(!shorter || shorter == declared, "a pointer that is cut short never declares another size"));
    }
    return {};
}

Checked fuzz_names(std::string_view input) {
    const auto is_control = [](char c) { return static_cast<std::uint8_t>(c) < ' ' || c == '\x7F'; };
    TRY(require(std::ranges::none_of(printable(input) + json_string(input) + xml_text(input), is_control),
                "escaped text has no controls"));
    TRY(require(printable(printable(input)) == printable(input), "escaped text needs no more escaping"));

    const std::vector<std::string_view> lines = split(input, '\n');
    const std::vector<std::string> names(lines.begin(), lines.end());
    const bool are_all_whole = check_numbered_sets(names).has_value();
    for (const std::string& name : names) {
        const auto member = numbered_name(name);
        if (!member) continue;
        TRY(require(member->with_number(member->number) == name, "a numbered name is put back together as it was"));
        const auto set = numbered_set(*member, names);
        TRY(require(set ? set->size() >= member->last : !are_all_whole, "a set is accepted only with all its numbers"));
    }
    return {};
}

Checked fuzz_bytes(std::string_view input) {
    using cases::Wide;
    Tally tally;
    Wide truth = 0;  // It stays at the limit once it gets there.
    while (!input.empty()) {
        const std::uint64_t step = take_number(input, 1);
        const std::uint64_t operand = take_number(input, 1 + (step / 8 % 8));
        const Bytes other = Bytes::of(operand % Bytes::limit).value();
        const std::uint64_t divisor = std::max<std::uint64_t>(other.count(), 1);
        const Bytes bytes = tally.bytes().value_or(0_B);
        const bool had_overflowed = truth == Bytes::limit;
        switch (step % (had_overflowed ? 3 : 6)) {
            case 0: tally += Tally(operand), truth += operand; break;
            case 1: tally *= operand, truth *= operand; break;
            case 2:
                tally = round_up(tally, std::max(other, 1_B)), truth = (truth + divisor - 1) / divisor * divisor;
                break;
            case 3: tally = bytes.minus_or_zero(other), truth -= std::min<Wide>(truth, other.count()); break;
            case 4: tally = bytes.divided_down(divisor), truth /= divisor; break;
            default: tally = bytes.divided_up(divisor), truth = (truth + divisor - 1) / divisor; break;
        }
        truth = had_overflowed ? Bytes::limit : std::min<Wide>(truth, Bytes::limit);
        TRY(require(tally.bytes() == Bytes::of(static_cast<std::uint64_t>(truth)),
                    "Bytes agrees with 128-bit arithmetic"));
    }
    return {};
}

}  // namespace loadproof::fuzz
