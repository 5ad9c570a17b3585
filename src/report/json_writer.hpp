#pragma once

#include <concepts>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "core/bytes.hpp"
#include "report/escape.hpp"

namespace loadproof {

// Writes JSON front to back. A DOM would not do: nlohmann's allocates while it is destroyed, and throws on a name that
// is not UTF-8.
class JsonWriter {
public:
    // A value is a bool, finite number, Bytes, string, optional or range of those, or a function that writes an
    // object's fields.
    template <class T>
    JsonWriter& field(std::string_view key, const T& content) {
        start_field(key);
        value(content);
        return *this;
    }

    // An array with an object for each item, whose fields `write(item)` writes.
    template <std::ranges::range Items, class Write>
    JsonWriter& objects(std::string_view key, const Items& items, const Write& write) {
        start_field(key);
        enclosed('[', ']', [&] {
            for (const auto& item : items) value([&] { write(item); });
        });
        return *this;
    }

    // Null, or an object whose fields `write(json, item)` writes.
    template <class Item, class Write>
    JsonWriter& object_or_null(std::string_view key, const std::optional<Item>& item, const Write& write) {
        return item ? field(key, [&] { write(*this, *item); }) : field(key, std::nullopt);
    }

    template <class T>
    void value(const T& content) {
        if constexpr (std::same_as<T, std::nullopt_t>) {
            token("null");
        } else if constexpr (std::same_as<T, bool>) {
            token(content ? "true" : "false");
        } else if constexpr (std::integral<T>) {
            token(std::to_string(content));
        } else if constexpr (std::floating_point<T>) {
            token(fmt::format("{}", content));
        } else if constexpr (std::same_as<T, Bytes>) {
            value(content.count());
        } else if constexpr (std::convertible_to<const T&, std::string_view>) {
            token(json_string(std::string_view(content)));
        } else if constexpr (std::invocable<const T&>) {
            enclosed('{', '}', content);
        } else if constexpr (std::ranges::range<const T>) {
            enclosed('[', ']', [&] {
                for (const auto& item : content) value(item);
            });
        } else {
            content ? value(*content) : value(std::nullopt);
        }
    }

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    void start_field(std::string_view key) {
        token(json_string(key));
        text_ += ": ";
        needs_comma_ = false;
    }

    void separate() {
        if (needs_comma_) text_ += ", ";
    }

    void token(std::string_view text) {
        separate();
        text_ += text;
        needs_comma_ = true;
    }

    template <class Body>
    void enclosed(char open, char close, const Body& body) {
        token({&open, 1});
        needs_comma_ = false;
        body();
        text_ += close;
        needs_comma_ = true;
    }

    std::string text_;
    bool needs_comma_ = false;
};

[[nodiscard]] inline std::optional<std::string_view> or_null(std::string_view text) {
    return text.empty() ? std::nullopt : std::optional(text);
}

// One line: the object that a command prints, with the fields that `write(json)` adds.
template <class Write>
[[nodiscard]] std::string json_report(bool ok, const Write& write) {
    JsonWriter json;
    json.value([&] { write(json.field("schema", 1).field("ok", ok)); });
    return json.text() + '\n';
}

}  // namespace loadproof
