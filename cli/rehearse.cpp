#include "cli/command.hpp"
#include "cli/flags/command_flags.hpp"
#include "cli/flags/machine_file_flag.hpp"
#include "machine/cuda_gpus.hpp"
#include "rehearse/trace.hpp"
#include "verify/probe.hpp"

namespace loadproof::cli {
namespace {

class RehearseCommand final : public Command {
public:
    [[nodiscard]] Help help() const override {
        return {"rehearse", "Run a real engine on virtual GPUs, with no GPU and no weights",
                "  loadproof rehearse model.gguf --gpu 2xrtx3090 -- llama-server -m {} -c 65536\n"
                "  loadproof rehearse hf:owner/name/model-Q4_K_M.gguf --gpu rtx5090 -- ollama serve\n"
                "  loadproof rehearse --device-memory 24GiB,12GiB --trace trace.json -- ./my-program"};
    }

    void declare(Flags& flags) override {
        flags.text("MODEL", "PATH", query_.model, "Any that estimate takes. In CMD, {} becomes a copy with no weights");
        flags.text("--variant", "NAME", query_.request.variant, "Which of several in a folder, such as Q4_K_M");
        flags.texts("--with", "FILE", query_.companions, "A projector, adapter or draft: {with} in CMD, then {with2}");
        machine_.declare_gpus(flags);
        flags.number("--device", machine_.device, {0, most_gpus - 1}, "Keep only that one of the GPUs");
        machine_.declare_host(flags);
        machine_file_.declare(flags);
        launch_.declare(flags);
        flags.text("--trace", "FILE", trace_, "Write every allocation in Chrome's trace format, for Perfetto");
        flags.seconds("--http-timeout", query_.http_timeout, "How long a server may stay silent (default 10)");
    }

    Ending run(Console& console) override {
        if (!rehearse::Trace::may_replace(trace_))
            return usage_error(fmt::format("--trace {} would overwrite a file that is no trace", trace_));
        std::vector<ledger::Gpu> gpus;
        std::optional<Host> host;
        if (launch_.has_a_command()) {
            TRY(machine_file_.read_into(machine_));
            const Machine machine =
                TRY(as_usage(gpu::with_all_gpus_probed(TRY(as_usage(machine_.stated(true))), machine_)));
            gpus = rehearse::virtual_gpus(reserved_cards(machine, machine_.reserves));
            if (machine_.host_memory || machine_.saved || machine.is_unified) host = machine.host;
            if (host && !host->free) return usage_error("give --host-memory, since " + host->unknown_because);
            // What the host lacks, an integrated GPU lacks too.
            if (ledger::Gpu& gpu = gpus.front(); machine.is_unified)
                gpu.reserve = std::max(gpu.reserve, gpu.card.memory.minus_or_zero(*host->free));
        }
        rehearse::Job launch = TRY(launch_.launch(query_, console));
        launch.gpus = std::move(gpus);
        launch.host = host;

        std::optional<rehearse::Trace> trace;
        if (!trace_.empty()) {
            trace.emplace(trace_, launch.gpus);
            launch.observer = [&trace](const ledger::Event& event) { trace->add(event); };
        }
        const auto rehearsal = rehearse::run_launch(launch, ledger::Role::decides);
        if (trace) trace->finish();
        if (!rehearsal) return usage_error(rehearsal.error());
        return console.report(
            exit_for(tone_of(rehearsal->verdict)), [&] { return rehearsal_text(*rehearsal, console.palette()); },
            [&](JsonWriter& json) { write_rehearsal(json, *rehearsal); });
    }

private:
    ModelQuery query_;
    MachineFlags machine_;
    MachineFileFlag machine_file_;
    CommandFlags launch_;
    std::string trace_;
};

}  // namespace

std::unique_ptr<Command> rehearse_command() { return std::make_unique<RehearseCommand>(); }

}  // namespace loadproof::cli
