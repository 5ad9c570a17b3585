#include <algorithm>

#include "checkpoint/file_names.hpp"
#include "checkpoint/whole_model.hpp"
#include "core/name_table.hpp"
#include "core/size_text.hpp"
#include "core/text.hpp"
#include "formats/lfs_pointer.hpp"
#include "io/subfolder.hpp"

namespace loadproof {
namespace {

// So that a model in a crowded folder is still sized quickly.
constexpr std::size_t most_entries_looked_at = 2000;

class Survey {
public:
    Survey(Source& source, std::span<const std::string_view> counted) : source_(&source), counted_(counted.size()) {
        for (const std::string_view path : counted) {
            counted_.add(path);
            if (base_name_of(path).starts_with('.')) hidden_and_counted_.push_back(path);
        }
    }

    // Gives the subfolders.
    std::vector<std::string> look_in(const std::string& folder) {
        std::vector<std::string> subfolders;
        for (const std::string& name : source_->list(folder).value_or(std::vector<std::string>())) {
            const std::string path = path_in(folder, name);
            const bool is_weights = is_safetensors_name(name) || is_gguf_name(name);
            if (is_out_of_sight(path) || counted_.contains(std::string_view(path)) || (!is_weights && !folder.empty()))
                continue;
            if (++looked_at_ > most_entries_looked_at) break;
            if (is_weights) {
                note(path);
            } else if (source_->stat(path).value_or(Entry()).kind == Entry::Kind::folder) {
                subfolders.push_back(path);
            }
        }
        return subfolders;
    }

    [[nodiscard]] const std::vector<std::string>& left_out() const { return left_out_; }

private:
    // A variant of a shard is as much in sight as that shard is.
    [[nodiscard]] bool is_out_of_sight(std::string_view path) const {
        const auto is_its_variant = [path](std::string_view shard) {
            return folder_of(shard) == folder_of(path) && are_rival_variants(base_name_of(shard), base_name_of(path));
        };
        return base_name_of(path).starts_with('.') && std::ranges::none_of(hidden_and_counted_, is_its_variant);
    }

    void note(const std::string& path) {
        const auto file = source_->open(path);
        if (!file) return;
        const Bytes bytes = read_lfs_pointer(**file).value_or(std::nullopt).value_or((*file)->size());
        left_out_.push_back(fmt::format("{} ({})", path, in_binary_units(bytes)));
    }

    Source* source_;
    NameTable counted_;
    std::vector<std::string_view> hidden_and_counted_;
    std::vector<std::string> left_out_;
    std::size_t looked_at_ = 0;
};

}  // namespace

std::optional<Warning> warn_of_files_left_out(Source& source, std::span<const std::string_view> counted) {
    Survey survey(source, counted);
    for (const std::string& subfolder : survey.look_in("")) survey.look_in(subfolder);
    if (survey.left_out().empty()) return std::nullopt;
    return Warning{"files_left_out",
                   "not counted, as no part of this model: " + listed(survey.left_out()) + "; --with FILE adds one"};
}

}  // namespace loadproof
