#include "cli/flags/engine_flags.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "engines/weights_alone.hpp"

namespace loadproof::cli {

void EngineFlags::declare_sizing(Flags& flags) {
    flags.text(
        "MODEL", "PATH", query_.model,
        "A folder, an index, a shard or part, hf:owner/name[@revision][/path|:QUANT], ollama:name[:tag] or a URL");
    flags.text(
        "--variant", "NAME", query_.request.variant,
        "Only the files with .NAME. in their names, such as fp16 or Q4_K_M; default for those with none; all for "
        "a table of each");
    flags.texts("--with", "FILE", query_.companions, "Add a projector, an adapter or a draft model");
    flags.seconds("--http-timeout", query_.http_timeout, "How long a server may stay silent (default 10)");
    // By the time that this one is parsed, it has chosen the others.
    const std::string names = separated(engine_names(), "|");
    flags.add({"--engine", names, "Whose memory it is (default: by the model and flags); each has its own --help",
               [this, names](const std::string& typed) -> Flags::Taken {
                   is_named_ = true;
                   if (typed == entry_->name) return {};
                   return std::unexpected("the engines are " + names);
               }});
    engine_->declare_sizing(flags);
}

void EngineFlags::declare_launch(Flags& flags) {
    engine_->declare_launch(flags);
    machine_.declare(flags);
}

std::expected<ModelQuery, Stop> EngineFlags::query() const {
    ModelQuery query = query_;
    query.announce_wait = Console::note;
    TRY(as_usage(engine_->add_to(query)));
    return query;
}

std::expected<Machine, Stop> EngineFlags::stated_machine() const {
    if (entry_->needs_cuda && machine_.has_no_device)
        return usage_error(
            fmt::format("the rules for {} need a GPU; --device none goes with --engine banks", entry_->name));
    return as_usage(machine_.stated(entry_->needs_cuda));
}

Result<EnginePlan> EngineFlags::plan(const Estimate& estimate, const ModelQuery& query, const Machine& machine) const {
    Result<EnginePlan> planned = engine_->plan(estimate, query.request, machine, machine_.reserves);
    if (planned || is_named_ || !is_for_want_of_a_rule(planned.error(), estimate)) return planned;
    return engine_->plan_weights_alone(estimate, machine, machine_.reserves, planned.error());
}

}  // namespace loadproof::cli
