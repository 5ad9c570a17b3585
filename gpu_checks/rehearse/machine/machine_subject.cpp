#include "rehearse/machine/machine_subject.hpp"

#include "core/text.hpp"
#include "oracle/truth.hpp"
#include "rehearse/machine/virtual_host.hpp"
#include "rehearse/rehearsal.hpp"
#include "report/secrets.hpp"

namespace loadproof::rehearse {
namespace {

using cases::PhysicalMachine;
using Answered = std::expected<subjects::Reply, subjects::Failure>;

[[noreturn]] void cannot_show_the_machine(const std::string& why) {
    throw std::system_error(ENOTSUP, std::generic_category(),
                            "no virtual host can show it the whole machine, since " + why);
}

ledger::Gpu as_in_the_ledger(const PhysicalMachine& machine, const cases::Graphics& drawn, std::size_t place) {
    const auto bytes = [](std::uint64_t count) { return Bytes::of(count).value(); };
    const cases::CardSheet& sheet = drawn.sheet();
    ledger::Gpu gpu{{.card = {std::string(sheet.name),
                              bytes(drawn.usable_memory()),
                              {sheet.major, sheet.minor},
                              sheet.multiprocessors,
                              drawn.is_integrated()},
                     .reserve = bytes(drawn.taken + cases::context_bytes)}};
    gpu.uuid.fill(static_cast<unsigned char>(0xa0 + place));
    gpu.of_neighbours = bytes(drawn.taken);
    gpu.of_the_driver = bytes(drawn.own_memory() - drawn.usable_memory());
    gpu.speed = std::to_underlying(drawn.card);
    if (drawn.is_integrated()) {
        gpu.card.memory = bytes(machine.memory);
        gpu.reserve = gpu.of_neighbours = bytes(machine.all_nodes().use.all());
    }
    if (drawn.mig != cases::Mig::off) {
        gpu.card.name += " MIG 1g.10gb";
        gpu.card.multiprocessors = 16;
        gpu.parent_memory = bytes(sheet.memory);
        gpu.is_parent_hidden = drawn.mig == cases::Mig::hidden_parent;
    }
    return gpu;
}

// The user's own values are about the real GPUs.
void choose_its_gpus(subjects::Program& program, const PhysicalMachine& machine, const ledger::Gpu& visible) {
    program.removed_variables = {"CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"};
    if (machine.in_bus_order) program.variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
    if (machine.visibility == cases::Visibility::all) return;
    std::string& list = program.variables["CUDA_VISIBLE_DEVICES"];
    if (machine.visibility == cases::Visibility::index)
        list = std::to_string(machine.cuda_number_of(machine.visible_gpu));
    if (machine.visibility == cases::Visibility::reversed) list = "1,0";
    if (machine.visibility == cases::Visibility::uuid)
        list = visible.parent_memory > 0_B ? ledger::text_of_a_slice(visible.uuid) : ledger::text_of(visible.uuid);
}

// What is absent comes last, and the files of one folder share its name.
std::string reading_in_words(std::vector<std::string> asked) {
    if (asked.empty()) return "it read nothing of the machine";
    if (asked.size() == 1) return "it read only " + asked.front();
    std::ranges::stable_partition(asked, [](const std::string& each) { return !each.ends_with("(absent)"); });
    for (std::string last_folder; std::string & each : asked) {
        const std::string folder = each.starts_with("/sys/") ? each.substr(0, each.rfind('/') + 1) : "";
        if (std::exchange(last_folder, folder) == folder && folder != each) each.erase(0, folder.size());
    }
    return "it read " + listed(asked, 24);
}

// An answer that came from somewhere else, such as a daemon or the real sysfs, says nothing about this machine.
bool has_looked(const subjects::Question& question, bool has_read_the_host, bool has_read_a_gpu) {
    const std::optional<cases::Graphics> gpu = question.example.machine()->device_zero();
    if (question.quantity.name.starts_with("host")) return has_read_the_host || has_read_a_gpu;
    return !gpu || has_read_a_gpu || (gpu->is_integrated() && has_read_the_host);
}

Answered ask_on_its_machine(const subjects::Invocation& invocation, bool is_lasting,
                            const subjects::Question& question) {
    const PhysicalMachine& machine = *question.example.machine();
    const auto libraries = Libraries::find();
    if (!libraries) cannot_show_the_machine(libraries.error());
    std::vector<ledger::Gpu> gpus;
    for (const cases::Graphics& gpu : machine.gpus()) gpus.push_back(as_in_the_ledger(machine, gpu, gpus.size()));
    ledger::LedgerServer books({gpus, ledger::Role::decides}, Twin().distinct_words);

    subjects::Program program{invocation.command};
    choose_its_gpus(program, machine, gpus.at(machine.visible_gpu));
    libraries->stand_in_for_cuda(program, books.socket_name());
    VirtualHost host(cases::render(machine), program);
    Answered reply = [&] {
        const subjects::Pipe wake = subjects::new_pipe();
        const std::jthread bookkeeper([&](const std::stop_token& stop) {
            const std::stop_callback waker(stop, [&wake] { std::ignore = write_all(wake.write_end.number(), "!"); });
            while (!stop.stop_requested()) books.serve(std::chrono::seconds(1), wake.read_end.number());
        });
        return (is_lasting ? subjects::ask_adapter_once : subjects::ask_command_once)(program, invocation, question);
    }();

    virtual_host::HostLog log = host.finish();
    if (!log.obstacle.empty()) cannot_show_the_machine(log.obstacle);
    if (books.obstacle()) cannot_show_the_machine(reason_for(*books.obstacle()));
    const bool is_of_this_machine = has_looked(question, !log.asked.empty(), !books.readings().empty());
    // What nvidia-smi asks of NVML is its own affair.
    const auto is_smi = [](const std::string& call) { return call.starts_with("nvidia-smi"); };
    const bool has_run_smi = std::ranges::any_of(books.readings(), is_smi);
    std::ranges::copy_if(books.readings(), std::back_inserter(log.asked),
                         [&](const std::string& call) { return !has_run_smi || !call.starts_with("nvml"); });
    const std::string reading = Secrets(invocation.command).hidden_in(reading_in_words(log.asked));
    if (!reply) return subjects::fail(reply.error().fault, "{}; {}", reply.error().detail, reading);
    const std::vector<std::string> features = cases::names_of(cases::traits_of(question.example));
    if (!is_of_this_machine)
        return subjects::fail(subjects::Fault::no_answer, "{}{}",
                              log.asked.empty() ? reading : "it asked no GPU; " + reading,
                              features.empty() ? "" : ", on one with " + listed(features, 20));
    reply->reading = reading;
    return reply;
}

}  // namespace

subjects::Ask also_about_machines(subjects::Ask about_models, subjects::Invocation invocation, bool is_lasting) {
    return [about_models = std::move(about_models), invocation = std::move(invocation),
            is_lasting](const subjects::Question& question) {
        return question.quantity.is_of_a_machine ? ask_on_its_machine(invocation, is_lasting, question)
                                                 : about_models(question);
    };
}

}  // namespace loadproof::rehearse
