#include "subjects/planted/planted.hpp"

#include <algorithm>

#include "checkpoint/file_names.hpp"
#include "subjects/source_proxy.hpp"

namespace loadproof::subjects {

const std::vector<PlantedBug>& planted_bugs() {
    static const std::vector<PlantedBug> bugs = [] {
        std::vector<PlantedBug> all;
        for (const auto& group : {planted_file_bugs(), planted_refusal_bugs(), planted_type_bugs(), planted_bank_bugs(),
                                  planted_load_bugs(), planted_plan_bugs(), planted_cache_bugs(), planted_remote_bugs(),
                                  planted_whole_model_bugs(), planted_engine_bugs(), planted_machine_bugs()}) {
            all.insert(all.end(), group.begin(), group.end());
        }
        return all;
    }();
    return bugs;
}

const PlantedBug* planted_bug_named(std::string_view name) {
    const auto found = std::ranges::find(planted_bugs(), name, &PlantedBug::name);
    return found == planted_bugs().end() ? nullptr : &*found;
}

Parts overlooking(const IsUnseen& is_unseen) {
    class Overlooking final : public SourceProxy {
    public:
        Overlooking(Source& inner, IsUnseen test) : SourceProxy(inner), is_unseen_(std::move(test)) {}

        Result<Entry> stat(const std::string& path) override {
            const Result<Entry> entry = SourceProxy::stat(path);
            return is_unseen_(path, entry) ? Entry() : entry;
        }

        Result<std::vector<std::string>> list(const std::string& folder) override {
            std::vector<std::string> names = TRY(SourceProxy::list(folder));
            std::erase_if(
                names, [this](const std::string& name) { return is_unseen_(name, Entry{.kind = Entry::Kind::file}); });
            return names;
        }

    private:
        IsUnseen is_unseen_;
    };
    return {.estimate = [is_unseen](Source& inner, const EstimateRequest& request) {
        Overlooking source(inner, is_unseen);
        return reference_estimate(source, request);
    }};
}

std::vector<ModelFile> safetensors_in(Source& source, const std::string& folder) {
    std::vector<ModelFile> files;
    for (const std::string& name : source.list(folder).value_or(std::vector<std::string>())) {
        const std::string path = folder.empty() ? name : fmt::format("{}/{}", folder, name);
        if (is_safetensors_name(name)) files.push_back({path, unchecked(source.stat(path).value_or(Entry()).size)});
    }
    return files;
}

void add_up_files(Estimate& estimate) {
    std::uint64_t sum = 0;
    for (const ModelFile& file : estimate.files) sum += file.bytes.count();
    estimate.weight_bytes = unchecked(sum);
}

}  // namespace loadproof::subjects
