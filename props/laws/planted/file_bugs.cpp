#include <algorithm>
#include <set>

#include "checkpoint/file_names.hpp"
#include "core/text.hpp"
#include "io/text_file.hpp"
#include "laws/planted/planted.hpp"

namespace loadproof::laws {
namespace {

using Files = std::vector<ModelFile>;

void add_up_files(Estimate& estimate) {
    std::uint64_t sum = 0;
    for (const ModelFile& file : estimate.files) sum += file.bytes.count();
    estimate.weight_bytes = unchecked(sum);
}

// `edit(files, source)` changes which files count, or their sizes.
template <class Edit>
Subject editing_files(Edit edit, Format format = Format::safetensors) {
    return editing_estimates([edit, format](Estimate& estimate, Source& source, const EstimateRequest& /*request*/) {
        if (estimate.format != format) return;
        edit(estimate.files, source);
        add_up_files(estimate);
    });
}

// Counts a file only if `key(path)` is new.
template <class Key>
Subject telling_files_apart_by(Key key) {
    return editing_files([key](Files& files, Source& /*source*/) {
        std::set<std::string> seen;
        std::erase_if(files, [&](const ModelFile& file) { return !seen.insert(key(file.path)).second; });
    });
}

Files own_safetensors(Source& source) {
    Files files;
    for (const std::string& name : source.list("").value_or(std::vector<std::string>())) {
        if (is_safetensors_name(name)) files.push_back({name, unchecked(source.stat(name).value_or(Entry()).size)});
    }
    return files;
}

// Gives the folder's own files where the reference refuses with `code`.
Subject falling_back_on(Code code) {
    return {.estimate = [code](Source& source, const EstimateRequest& request) -> Result<Estimate> {
        Result<Estimate> estimate = estimate_model(source, request);
        if (estimate || estimate.error().code != code || !request.file.empty()) return estimate;
        Estimate flat{.format = Format::safetensors, .files = own_safetensors(source)};
        add_up_files(flat);
        return flat;
    }};
}

// Shows the estimator an index whose `from` is misread as `to`, which is as long.
class MisreadingSource final : public Source {
public:
    MisreadingSource(Source& inner, std::string_view from, std::string_view to)
        : inner_(&inner), from_(from), to_(to) {}

    [[nodiscard]] std::string name() const override { return inner_->name(); }
    Result<Entry> stat(const std::string& path) override { return inner_->stat(path); }
    Result<std::vector<std::string>> list(const std::string& folder) override { return inner_->list(folder); }

private:
    Result<std::unique_ptr<File>> open_regular(const std::string& path) override {
        auto file = TRY(inner_->open(path));
        if (!is_index_name(path)) return file;
        std::string text = TRY(read_start(*file, file->size().count()));
        for (std::size_t at = text.find(from_); at != std::string::npos; at = text.find(from_, at + 1)) {
            text.replace(at, from_.size(), to_);
        }
        return std::make_unique<TextFile>(path, std::move(text));
    }

    Source* inner_;
    std::string_view from_;
    std::string_view to_;
};

Subject misreading_the_index(std::string_view from, std::string_view to) {
    return {.estimate = [from, to](Source& source, const EstimateRequest& request) {
        MisreadingSource misreading(source, from, to);
        return estimate_model(misreading, request);
    }};
}

}  // namespace

std::vector<PlantedBug> planted_file_bugs() {
    return {
        {"own_files_only", "leaves out shards in subfolders", editing_files([](Files& files, Source&) {
             std::erase_if(files, [](const ModelFile& file) { return file.path.contains('/'); });
         })},
        {"counts_unindexed_files", "adds every *.safetensors in the folder",
         editing_files([](Files& files, Source& source) {
             for (const ModelFile& file : own_safetensors(source)) {
                 if (std::ranges::count(files, file.path, &ModelFile::path) == 0) files.push_back(file);
             }
         })},
        {"base_names", "tells files apart by base name",
         telling_files_apart_by([](const std::string& path) { return path.substr(path.rfind('/') + 1); })},
        {"file_sizes_in_32_bits", "keeps a file's size in 32 bits", editing_files([](Files& files, Source&) {
             for (ModelFile& file : files) file.bytes = unchecked(static_cast<std::uint32_t>(file.bytes.count()));
         })},
        {"first_part_only", "counts one part of a split GGUF",
         editing_files([](Files& files, Source&) { files.resize(1); }, Format::gguf)},
        {"headers_as_tensors", "gives the files' size as tensor_bytes",
         editing_estimates([](Estimate& estimate, Source&, const EstimateRequest&) {
             if (estimate.tensor_bytes) estimate.tensor_bytes = estimate.weight_bytes;
         })},
        {"dot_is_a_folder", "takes the dot in ./a for a folder's name", misreading_the_index("\"./", "\"_/")},
        {"broken_index_falls_back", "counts the folder where the index is malformed",
         falling_back_on(Code::malformed_index)},
        {"overflow_falls_back", "gives a wrapped sum where it should refuse", falling_back_on(Code::overflow)},
    };
}

}  // namespace loadproof::laws
