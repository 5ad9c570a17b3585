#pragma once

#include "io/source.hpp"

namespace loadproof {

// "a/b", or just "b" where the folder is "".
[[nodiscard]] std::string path_in(std::string_view folder, std::string_view name);

[[nodiscard]] std::string_view base_name_of(std::string_view path);
[[nodiscard]] std::string_view folder_of(std::string_view path);

// "a/b", for a path that the file `named_in` spells "./a//b". One that could leave the folder is refused.
[[nodiscard]] Result<std::string> path_that_stays_inside(std::string_view path, std::string_view named_in);

// Makes a refusal about a file in that folder name the folder too, if it does not already.
template <class T>
[[nodiscard]] Result<T> seen_from_above(const std::string& folder, Result<T> result) {
    if (result || folder.empty()) return result;
    Refusal& refusal = result.error();
    if (refusal.file.empty() || refusal.file.starts_with('/') || (refusal.file + '/').starts_with(folder + '/'))
        return result;
    refusal.file = path_in(folder, refusal.file);
    refusal.message = path_in(folder, refusal.message);
    return result;
}

// One folder of another source, as a source of its own.
class Subfolder final : public Source {
public:
    Subfolder(Source& parent, std::string folder) : parent_(&parent), folder_(std::move(folder)) {}
    Subfolder(std::shared_ptr<Source> parent, std::string folder)
        : owned_(std::move(parent)), parent_(owned_.get()), folder_(std::move(folder)) {}

    [[nodiscard]] std::string name() const override { return path_in(parent_->name(), folder_); }
    [[nodiscard]] std::string real_name() const override { return path_in(parent_->real_name(), folder_); }
    [[nodiscard]] std::string revision() const override { return parent_->revision(); }
    [[nodiscard]] bool is_thread_safe() const override { return parent_->is_thread_safe(); }
    [[nodiscard]] bool can_list() const override { return parent_->can_list(); }
    [[nodiscard]] Result<Entry> stat(const std::string& path) override { return parent_->stat(in_parent(path)); }
    [[nodiscard]] Result<std::vector<std::string>> list(const std::string& folder) override {
        return parent_->list(in_parent(folder));
    }

    [[nodiscard]] Result<void> read_ahead(std::span<const std::string> paths, HeaderEnd header_end) override;

    // Makes a refusal name its file as the parent would, if it does not already.
    template <class T>
    [[nodiscard]] Result<T> seen_from_parent(Result<T> result) const {
        if (!result && result.error().file == name()) return result;
        return seen_from_above(folder_, std::move(result));
    }

private:
    [[nodiscard]] std::string in_parent(std::string_view path) const;

    [[nodiscard]] Result<std::unique_ptr<File>> open_regular(const std::string& path) override {
        return parent_->open(in_parent(path));
    }

    std::shared_ptr<Source> owned_;
    Source* parent_;
    std::string folder_;
};

}  // namespace loadproof
