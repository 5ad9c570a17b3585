#include <algorithm>
#include <set>

#include "checkpoint/file_names.hpp"
#include "io/text_file.hpp"
#include "subjects/planted/planted.hpp"
#include "subjects/source_proxy.hpp"

namespace loadproof::subjects {
namespace {

using Files = std::vector<ModelFile>;

// `edit(files, source)` changes which files count, or their sizes.
template <class Edit>
Parts editing_files(Edit edit, Format format = Format::safetensors) {
    return editing_estimates([edit, format](Estimate& estimate, Source& source, const EstimateRequest& /*request*/) {
        if (estimate.format != format) return;
        edit(estimate.files, source);
        add_up_files(estimate);
    });
}

// Counts a file only if `key(path)` is new.
template <class Key>
Parts telling_files_apart_by(Key key) {
    return editing_files([key](Files& files, Source& /*source*/) {
        std::set<std::string> seen;
        std::erase_if(files, [&](const ModelFile& file) { return !seen.insert(key(file.path)).second; });
    });
}

// Leaves out each file whose path `is_skipped`.
Parts skipping(bool (*is_skipped)(const std::string&)) {
    return editing_files([is_skipped](Files& files, Source& /*source*/) {
        std::erase_if(files, [is_skipped](const ModelFile& file) { return is_skipped(file.path); });
    });
}

// Also counts the *.safetensors in that folder.
Parts adding_files_in(const char* folder) {
    return editing_files([folder](Files& files, Source& source) {
        for (const ModelFile& file : safetensors_in(source, folder)) {
            if (std::ranges::count(files, file.path, &ModelFile::path) == 0) files.push_back(file);
        }
    });
}

Parts adding_the_file(const char* path, Format format) {
    return editing_files(
        [path](Files& files, Source& source) {
            if (const auto file = source.open(path)) files.push_back({path, (*file)->size()});
        },
        format);
}

// Keeps each file's size in that type.
template <class Narrow>
Parts holding_sizes_in() {
    return editing_files([](Files& files, Source& /*source*/) {
        for (ModelFile& file : files)
            file.bytes = unchecked(static_cast<std::uint64_t>(static_cast<Narrow>(file.bytes.count())));
    });
}

void trust_total_size(Estimate& estimate, Source& source, const EstimateRequest& request) {
    const Result<Checkpoint> checkpoint = read_checkpoint(source, {.file = request.file}, request.depth);
    if (checkpoint && checkpoint->index && checkpoint->index->total_size && estimate.tensor_bytes) {
        estimate.tensor_bytes = unchecked(*checkpoint->index->total_size);
    }
}

void take_a_byte_off(Estimate& estimate, Source& /*source*/, const EstimateRequest& /*request*/) {
    const auto less = [](Bytes bytes) { return bytes.minus_or_zero(1_B); };
    estimate.weight_bytes = estimate.weight_bytes.transform(less);
    estimate.tensor_bytes = estimate.tensor_bytes.transform(less);
    if (estimate.cache) estimate.cache->total_bytes = less(estimate.cache->total_bytes);
    if (!estimate.banks) return;
    for (Bytes* sum : {&estimate.banks->total_bytes, &estimate.banks->payload_bytes}) *sum = less(*sum);
    for (BankLayer& layer : estimate.banks->layers) layer.bytes = less(layer.bytes);
}

// Shows the estimator an index whose `from` is misread as `to`, which is as long.
class MisreadingSource final : public SourceProxy {
public:
    MisreadingSource(Source& inner, std::string_view from, std::string_view to)
        : SourceProxy(inner), from_(from), to_(to) {}

private:
    Result<std::unique_ptr<File>> open_regular(const std::string& path) override {
        auto file = TRY(SourceProxy::open_regular(path));
        if (!is_index_name(path)) return file;
        std::string text = TRY(read_start(*file, file->size().count()));
        for (std::size_t at = text.find(from_); at != std::string::npos; at = text.find(from_, at + 1)) {
            text.replace(at, from_.size(), to_);
        }
        return std::make_unique<TextFile>(path, std::move(text));
    }

    std::string_view from_;
    std::string_view to_;
};

Parts misreading_the_index(std::string_view from, std::string_view to) {
    return {.estimate = [from, to](Source& source, const EstimateRequest& request) {
        MisreadingSource misreading(source, from, to);
        return reference_estimate(misreading, request);
    }};
}

}  // namespace

std::vector<PlantedBug> planted_file_bugs() {
    return {
        {"own_files_only", "leaves out shards in subfolders",
         skipping([](const std::string& path) { return path.contains('/'); })},
        {"skips_dot_files", "leaves out shards whose names start with a dot",
         skipping([](const std::string& path) { return path.starts_with('.'); })},
        {"trusts_the_extension", "leaves out indexed shards that are not *.safetensors",
         skipping([](const std::string& path) { return !path.ends_with(".safetensors"); })},
        {"ascii_names_only", "loses shards whose names are not ASCII", skipping([](const std::string& path) {
             return std::ranges::any_of(path, [](unsigned char c) { return c >= 0x80; });
         })},
        {"shards_count_from_one", "misses shard 00000",
         skipping([](const std::string& path) { return path.contains("-00000-of-"); })},
        {"one_component_only", "sizes a pipeline by its largest component",
         skipping([](const std::string& path) { return path.starts_with("vae/"); })},
        {"ignores_the_variant", "counts the default files whichever variant is asked for",
         asking([](EstimateRequest& request) { request.variant.clear(); })},
        {"ignores_companions", "leaves out what --with adds",
         asking([](EstimateRequest& request) { request.companions.clear(); })},
        {"first_page_of_files", "stops after 50 files",
         editing_files([](Files& files, Source&) { files.resize(std::min<std::size_t>(files.size(), 50)); })},
        {"counts_unindexed_files", "adds every *.safetensors in the folder", adding_files_in("")},
        {"counts_the_original", "adds the copy under original/", adding_files_in("original")},
        {"counts_macos_twins", "adds the ._ files that macOS leaves",
         adding_the_file("._model.safetensors", Format::safetensors)},
        {"counts_the_projector", "adds a projector that was not asked for",
         adding_the_file("mmproj-model-f16.gguf", Format::gguf)},
        {"trusts_total_size", "takes the index's word for tensor_bytes", editing_estimates(trust_total_size)},
        {"pointers_at_own_size", "counts a Git LFS pointer at its own few bytes",
         editing_files([](Files& files, Source& source) {
             for (ModelFile& file : files) file.bytes = unchecked(source.stat(file.path).value_or(Entry()).size);
         })},
        {"ignores_case", "takes names that differ in case for one", telling_files_apart_by([](std::string path) {
             for (char& c : path) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
             return path;
         })},
        {"base_names", "tells files apart by base name",
         telling_files_apart_by([](const std::string& path) { return path.substr(path.rfind('/') + 1); })},
        {"file_sizes_in_32_bits", "keeps a file's size in 32 bits", holding_sizes_in<std::uint32_t>()},
        {"file_sizes_signed", "keeps a file's size in an int", holding_sizes_in<std::int32_t>()},
        {"file_sizes_in_floats", "keeps a file's size in a float", holding_sizes_in<float>()},
        {"first_part_only", "counts one part of a split GGUF",
         editing_files(
             [](Files& files, Source&) {
                 for (ModelFile& file : std::span(files).subspan(1)) file.bytes = 0_B;
             },
             Format::gguf)},
        {"headers_as_tensors", "gives the files' size as tensor_bytes",
         editing_estimates([](Estimate& estimate, Source&, const EstimateRequest&) {
             if (estimate.tensor_bytes) estimate.tensor_bytes = estimate.weight_bytes;
         })},
        {"one_byte_short", "gives every total as one byte less", editing_estimates(take_a_byte_off)},
        {"dot_is_a_folder", "takes the dot in ./a for a folder's name", misreading_the_index("\"./", "\"_/")},
    };
}

}  // namespace loadproof::subjects
