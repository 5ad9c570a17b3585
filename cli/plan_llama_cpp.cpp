#include "cli/command.hpp"
#include "cli/gpu_flags.hpp"
#include "engines/llama_server/report.hpp"
#include "io/subfolder.hpp"
#include "machine/host_probe.hpp"
#include "query/model_query.hpp"
#include "remote/locate.hpp"
#include "report/text_report.hpp"

namespace loadproof::cli {
namespace {

class LlamaCppPlanCommand final : public Command {
public:
    [[nodiscard]] Help help() const override {
        return {"plan", "Place a GGUF on GPUs as llama-server would, and give the command",
                "  loadproof plan model.gguf --engine llama.cpp --gpu 2xrtx3090 -c 64k\n"
                "  loadproof plan model.gguf --engine llama.cpp --gpu rtx3060 -c 16k --fit\n"
                "  loadproof plan model.gguf --engine llama.cpp --device-memory 24GiB,12GiB --context max"};
    }

    void declare(Flags& flags) override {
        flags.text("MODEL", "PATH", query_.model, "A GGUF or its folder, hf:owner/name[@revision]/path or a URL");
        flags.text("--variant", "NAME", query_.request.variant, "Which of several in a folder, such as Q4_K_M");
        flags.seconds("--http-timeout", query_.http_timeout, "How long a server may stay silent (default 10)");
        declare_engine(flags);
        gpus_.declare(flags);
        flags.size("--host-memory", host_memory_, "The host's free memory (default: probed)");
        declare_flags(flags, launch_);
    }

    Ending run(Console& console) override {
        if (query_.model.empty()) return usage_error("give a MODEL");
        std::vector<llama_server::Gpu> gpus;
        for (const ledger::Gpu& gpu : TRY(gpus_.stated_or_real())) gpus.push_back({gpu.card, gpu.reserve});
        if (launch_.tensor_split.size() > gpus.size())
            return usage_error("--tensor-split has more shares than there are GPUs");
        Host host = probe_host();
        if (host_memory_) host.free = host_memory_;

        query_.announce_wait = Console::note;
        const auto [source, estimate] = TRY(estimate_anywhere(query_));
        const llama_server::ServerPlan plan = TRY(llama_server::plan_launch(estimate, gpus, host, launch_));

        // A remote model has yet to be downloaded, and keeps its name when it is.
        const std::string first_file = path_in(estimate.folder, estimate.files.front().path);
        const std::string path = is_remote(query_.model) ? first_file : path_in(source->name(), first_file);
        return console.report(
            exit_for(tone_of(plan.verdict)), [&] { return plan_text(estimate, plan, path, console.palette()); },
            [&](JsonWriter& json) { write_plan(json, estimate, plan, path); });
    }

private:
    ModelQuery query_;
    GpuFlags gpus_;
    std::optional<Bytes> host_memory_;
    llama_server::Launch launch_;
};

}  // namespace

std::unique_ptr<Command> llama_cpp_plan_command() { return std::make_unique<LlamaCppPlanCommand>(); }

}  // namespace loadproof::cli
