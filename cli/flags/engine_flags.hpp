#pragma once

#include "cli/console.hpp"
#include "engines/registry/registry.hpp"
#include "machine/machine_flags.hpp"
#include "query/model_query.hpp"

namespace loadproof::cli {

// What `estimate`, `plan` and `verify` share: the flags of a model, of one engine and of a machine.
class EngineFlags {
public:
    explicit EngineFlags(const EngineEntry& entry) : entry_(&entry), engine_(entry.make()) {}

    void declare_sizing(Flags& flags);
    void declare_launch(Flags& flags);

    [[nodiscard]] const EngineEntry& entry() const { return *entry_; }
    [[nodiscard]] const Engine& engine() const { return *engine_; }
    [[nodiscard]] MachineFlags& machine_flags() { return machine_; }
    [[nodiscard]] const MachineFlags& machine_flags() const { return machine_; }
    [[nodiscard]] const ModelQuery& as_typed() const { return query_; }

    // Its model is empty where none is given.
    [[nodiscard]] std::expected<ModelQuery, Stop> query() const;
    [[nodiscard]] std::expected<Machine, Stop> stated_machine() const;

    // Where the user named no engine, a model that this one has no rule for is judged by its weights.
    [[nodiscard]] Result<EnginePlan> plan(const Estimate& estimate, const ModelQuery& query,
                                          const Machine& machine) const;

private:
    const EngineEntry* entry_;
    std::unique_ptr<Engine> engine_;
    bool is_named_ = false;
    ModelQuery query_;
    MachineFlags machine_;
};

}  // namespace loadproof::cli
