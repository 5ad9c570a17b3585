// The steps that cut a real model down: files, settings, layers and tensors go, and then dimensions and names get
// plain.
#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "generate/shrink.hpp"
#include "manifest/settings.hpp"

namespace loadproof::cases {
namespace {

class ManifestSteps {
public:
    explicit ManifestSteps(const Manifest& manifest) : manifest_(&manifest), reading_(reading_of(manifest)) {}

    std::vector<Simplification> all() && {
        std::optional<OpenModel> opened;
        if (OpenModel::can_be_opened(*reading_)) opened.emplace(*manifest_);
        const std::vector<std::string> other_paths = paths_in(opened ? opened->rest : *manifest_);
        drop_other_files(other_paths);
        if (opened) shrink_the_model(*opened);
        shorten_other_files(other_paths);
        return std::move(steps_);
    }

private:
    using Headers = OpenModel::Headers;

    // An estimator that reads the settings would be wrong about any model that belies them. So while they state its
    // shape, its tensors change only together with them.
    void shrink_the_model(OpenModel& opened) {
        const bool is_free = !reading_->is_healthy() || !has_a_stated_shape(opened);
        if (is_free) drop_model_files();
        drop_the_settings(opened);
        drop_layers();
        merge_model_files();
        if (is_free) drop_tensors();
        make_types_plain();
        if (is_free) add_to_each_tensor([](ListedTensor& tensor, std::size_t) { tensor.shape = {1}; });
        lower_dimensions();
        if (is_free) make_names_plain();
        make_files_plain();
    }

    // From the whole list down to single items. A long list gets only long runs, and short ones once it has shrunk.
    static std::vector<std::pair<std::size_t, std::size_t>> runs_in(std::size_t size) {
        constexpr std::size_t most_runs_of_a_length = 128;
        std::vector<std::pair<std::size_t, std::size_t>> runs;
        for (std::size_t length = size; length > 0 && size / length <= most_runs_of_a_length;
             length = length == 1 ? 0 : (length + 1) / 2) {
            for (std::size_t first = 0; first < size; first += length)
                runs.emplace_back(first, std::min(first + length, size));
        }
        return runs;
    }

    static std::set<std::string> run_of(const std::vector<std::string>& names,
                                        std::pair<std::size_t, std::size_t> run) {
        const auto part = std::span(names).subspan(run.first, run.second - run.first);
        return {part.begin(), part.end()};
    }

    void add_to_files(std::function<void(Manifest&)> edit) {
        steps_.emplace_back([edit = std::move(edit)](Case& example) { edit(std::get<Manifest>(example.model)); });
    }

    void add(std::function<void(OpenModel&)> edit, Headers headers = Headers::listed) {
        add_to_files([edit = std::move(edit), headers](Manifest& manifest) {
            OpenModel model(manifest, headers);
            edit(model);
            if (!model.files.empty()) manifest = std::move(model).closed();
        });
    }

    static std::vector<std::string> paths_in(const Manifest& manifest) {
        std::vector<std::string> paths(manifest.files.size());
        std::ranges::transform(manifest.files, paths.begin(), &ListedFile::path);
        return paths;
    }

    void drop_other_files(const std::vector<std::string>& paths) {
        for (const auto& run : runs_in(paths.size())) {
            add_to_files([dropped = run_of(paths, run)](Manifest& manifest) {
                std::erase_if(manifest.files, [&](const ListedFile& file) { return dropped.contains(file.path); });
            });
        }
    }

    void shorten_other_files(const std::vector<std::string>& paths) {
        for (const std::string& path : paths | std::views::take(16)) {
            add_to_files([path](Manifest& manifest) {
                ListedFile& file = *std::ranges::find(manifest.files, path, &ListedFile::path);
                const Node node = render(file);
                if (node.size > node.head.size() + 1) file.size = node.head.size() + 1;
            });
        }
    }

    // A shard's own bytes may be what matters, so they stay as they are for as long as they can.
    void drop_model_files() {
        const Headers headers = manifest_->format == Format::gguf ? Headers::listed : Headers::as_they_are;
        for (const auto& run : runs_in(reading_->files.paths.size()))
            add([run](OpenModel& model) { model.drop_files(run.first, run.second); }, headers);
    }

    void merge_model_files() {
        if (!reading_->is_healthy() || reading_->files.paths.size() == 1) return;
        add([](OpenModel& model) { model.deal_into(1); });
        for (const auto& run : runs_in(reading_->files.paths.size()))
            add([run](OpenModel& model) { model.merge_files(run.first, run.second); });
    }

    void drop_the_settings(OpenModel& opened) {
        const std::vector<std::string> names = setting_names(opened);
        for (const auto& run : runs_in(names.size()))
            add([dropped = run_of(names, run)](OpenModel& model) { drop_settings(model, dropped); });

        // Experts are refused without their settings, and those without the experts.
        add([names](OpenModel& model) {
            model.edit_tensors(
                [](const ListedTensor& it) { return !it.name.contains("exp") && !it.name.contains("gate_inp"); });
            auto of_experts =
                names | std::views::filter([](const std::string& name) { return name.contains("expert"); });
            drop_settings(model, {of_experts.begin(), of_experts.end()});
        });
    }

    void drop_layers() {
        for (const auto& [first, end] : runs_in(reading_->layers)) {
            std::vector<bool> is_kept(reading_->layers, true);
            for (std::size_t layer = first; layer < end; ++layer) is_kept[layer] = false;
            add([is_kept, stack = reading_->stack](OpenModel& model) { keep_layers(model, stack, is_kept); });
        }
    }

    void drop_tensors() {
        for (const auto& run : runs_in(reading_->tensors)) {
            add([run](OpenModel& model) {
                std::size_t next = 0;
                model.edit_tensors([&](const ListedTensor& /*tensor*/) {
                    const std::size_t position = next++;
                    return position < run.first || position >= run.second;
                });
            });
        }
    }

    void add_to_each_tensor(std::function<void(ListedTensor&, std::size_t position)> edit) {
        add([edit = std::move(edit)](OpenModel& model) {
            std::size_t position = 0;
            model.edit_tensors([&](ListedTensor& tensor) {
                edit(tensor, position++);
                return true;
            });
        });
    }

    void make_types_plain() {
        const std::string plain = manifest_->format == Format::gguf ? "F32" : "U8";
        std::set<std::string> types;
        for (const auto& [path, file] : reading_->listed) {
            for (const ListedTensor& tensor : file.tensors) types.insert(tensor.type);
        }
        for (const std::string& type : types) {
            add_to_each_tensor([type, plain](ListedTensor& tensor, std::size_t) {
                if (tensor.type == type) tensor.type = plain;
            });
        }
    }

    void lower_dimensions() {
        const std::set<std::uint64_t> dimensions = dimensions_of(*reading_);
        for (const std::uint64_t from : dimensions | std::views::reverse | std::views::take(32)) {
            for (const std::uint64_t to : std::set<std::uint64_t>{1, 2, 32, 256, from / 2}) {
                if (to > 0 && to < from) add([from, to](OpenModel& model) { lower_dimension(model, from, to); });
            }
        }
    }

    void make_names_plain() {
        add_to_each_tensor(
            [](ListedTensor& tensor, std::size_t position) { tensor.name = fmt::format("t{}", position); });
    }

    void make_files_plain() {
        add([](OpenModel& model) {
            for (OpenFile& file : model.files) file.blob.clear();
        });
        add([](OpenModel& model) {
            for (OpenFile& file : model.files) {
                if (file.content) file.content->cut = std::min<std::uint64_t>(file.content->cut, 1);
                if (file.indexed.size() > 1 && !file.lists_tensors()) file.indexed = {*file.indexed.begin()};
            }
        });
        for (const std::string_view subfolder : {"", "sub/"}) {
            add([subfolder](OpenModel& model) {
                for (std::size_t i = 0; i < model.files.size() && !model.index.empty(); ++i) {
                    std::string& name = model.files[i].name;
                    name = fmt::format("{}shard{}.safetensors", name.contains('/') ? subfolder : "", i);
                }
            });
        }
    }

    const Manifest* manifest_;
    std::shared_ptr<const Reading> reading_;
    std::vector<Simplification> steps_;
};

}  // namespace

std::vector<Simplification> simplifications_of_files(const Manifest& manifest) { return ManifestSteps(manifest).all(); }

}  // namespace loadproof::cases
