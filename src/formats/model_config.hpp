#pragma once

#include <optional>

#include "io/source.hpp"

namespace loadproof {

inline constexpr std::string_view config_name = "config.json";
inline constexpr std::string_view params_name = "params.json";  // Mistral's own layout has this in its place.

// A config.json, or a file like it. A key is looked for in the text model's own section and then at the top, "a/b" is b
// inside a, and a null is as good as absent.
class ModelConfig {
public:
    using Keys = std::initializer_list<std::string_view>;

    // Null where the source has no such file.
    [[nodiscard]] static Result<std::optional<ModelConfig>> read(Source& source, std::string_view name = config_name);
    [[nodiscard]] static Result<ModelConfig> parse(File& file);

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] bool is_params() const { return path_.ends_with(params_name); }

    [[nodiscard]] bool has(std::string_view key) const;

    // The first of the keys that is there. A value of another kind is refused: that is not "absent".
    [[nodiscard]] Result<std::optional<std::uint64_t>> count(Keys keys) const;

    // Null for a value of another kind.
    [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
    [[nodiscard]] std::optional<double> number(std::string_view key) const;

    // Whether the text model's own section has the key, with "true", "false" or "null".
    [[nodiscard]] bool says(std::string_view key, std::string_view literal) const;

    // Each is empty for a value of another kind.
    [[nodiscard]] std::string text(std::string_view key) const;
    [[nodiscard]] std::string outer_text(std::string_view key) const;  // At the top alone.
    [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
    [[nodiscard]] std::vector<std::uint64_t> counts(std::string_view key) const;

    // For an object of objects or of lists: each member's name, with its text at `inner`, which may be a list's index.
    [[nodiscard]] std::vector<std::pair<std::string, std::string>> texts_in(std::string_view key,
                                                                            std::string_view inner) const;

private:
    struct Document;

    std::string path_;
    std::shared_ptr<const Document> document_;
};

}  // namespace loadproof
