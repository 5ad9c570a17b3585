// Any struct of case_schema.hpp to JSON and back.
#pragma once

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "case/separated.hpp"
#include "case_file/case_schema.hpp"
#include "case_file/pack.hpp"

namespace loadproof::cases {

// A text that is long, or that JSON cannot hold, stands as {"packed": LENGTH}: so many more bytes of the pack.
struct FieldWriter {
    using Json = nlohmann::ordered_json;

    bool may_pack = false;
    std::string pack;

    template <Described T>
    void write_fields(Json& object, const T& value) {
        const T plainest{};
        for_each_field<T>([&](const auto& field) {
            const auto& member = value.*field.member;
            if (field.is_required || member != plainest.*field.member) object[field.name] = json_of(member);
        });
    }

    template <class T>
    Json json_of(const T& value) {
        if constexpr (Described<T>) {
            Json object = Json::object();
            write_fields(object, value);
            return object;
        } else if constexpr (std::is_enum_v<T>) {
            return std::string(name_of(value));
        } else if constexpr (std::integral<T>) {
            return value;
        } else if constexpr (std::same_as<T, std::string>) {
            if (!may_pack || is_legible(value)) return value;
            pack += value;
            return {{"packed", value.size()}};
        } else if constexpr (IsOptional<T>) {
            return value ? json_of(*value) : Json();
        } else {
            Json array = Json::array();
            for (const auto& item : value) array.push_back(json_of(item));
            return array;
        }
    }

    void add_pack(Json& root) const {
        if (!pack.empty()) root["pack"] = packed(pack);
    }

    static bool is_legible(const std::string& text) {
        constexpr std::size_t longest = 2048;
        if (text.size() > longest || text.contains('\0')) return false;
        if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return true;
        const auto written = [&text](Json::error_handler_t handler) { return Json(text).dump(-1, ' ', true, handler); };
        return written(Json::error_handler_t::ignore) == written(Json::error_handler_t::replace);
    }
};

[[noreturn]] inline void reject(std::string_view where, std::string_view why) {
    throw std::invalid_argument(fmt::format("{} {}", where.empty() ? "the file" : where.substr(1), why));
}

// It removes each field that it reads, so that what is left is unknown. It throws std::invalid_argument.
class FieldReader {
public:
    using Json = nlohmann::ordered_json;

    void take_pack(Json& root) {
        std::string text;
        if (!take(root, "", "pack", text)) return;
        auto bytes = unpacked(text);
        if (!bytes) reject(".pack", bytes.error());
        pack_ = std::move(*bytes);
    }

    void finish(const Json& root) const {
        reject_leftovers(root, "");
        if (pack_taken_ < pack_.size()) reject(".pack", "holds more than is packed in it");
    }

    template <class T>
    bool take(Json& object, const std::string& where, const std::string& key, T& value) {
        if (!object.contains(key)) return false;
        read(object[key], fmt::format("{}.{}", where, key), value);
        object.erase(key);
        return true;
    }

    template <Described T>
    void take_fields(Json& object, const std::string& where, T& value) {
        for_each_field<T>([&](const auto& field) {
            if (!take(object, where, field.name, value.*field.member) && field.is_required)
                reject(where, fmt::format("has no \"{}\"", field.name));
        });
    }

    template <class T>
    void read(Json& json, const std::string& where, T& value) {
        if constexpr (Described<T>) {
            if (!json.is_object()) reject(where, "must be an object");
            take_fields(json, where, value);
            reject_leftovers(json, where);
        } else if constexpr (std::is_enum_v<T>) {
            const auto names = names_for(value);
            const auto found = std::ranges::find(names, json.is_string() ? json.get<std::string>() : "");
            if (found == names.end()) reject(where, fmt::format("must be one of: {}", separated(names, ", ")));
            value = static_cast<T>(found - names.begin());
        } else if constexpr (std::same_as<T, bool>) {
            if (!json.is_boolean()) reject(where, "must be true or false");
            value = json.get<bool>();
        } else if constexpr (std::integral<T>) {
            if (!json.is_number_unsigned()) reject(where, "must be a whole number, zero or more");
            value = json.get<T>();
        } else if constexpr (std::same_as<T, std::string>) {
            value = text_in(json, where);
        } else if constexpr (IsOptional<T>) {
            read(json, where, value.emplace(typename T::value_type{}));
        } else {
            if (!json.is_array()) reject(where, "must be a list");
            for (Json& item : json) {
                const std::string place = fmt::format("{}[{}]", where, value.size());
                read(item, place, value.emplace_back());
            }
        }
    }

private:
    static void reject_leftovers(const Json& object, const std::string& where) {
        if (!object.empty()) reject(where, fmt::format("has the unknown field \"{}\"", object.begin().key()));
    }

    std::string text_in(Json& json, const std::string& where) {
        if (json.is_string()) return json.get<std::string>();
        std::uint64_t length = 0;
        if (!take(json, where, "packed", length)) reject(where, "must be a string");
        reject_leftovers(json, where);
        if (length > pack_.size() - pack_taken_) reject(where, "is longer than what is left of the pack");
        return pack_.substr(std::exchange(pack_taken_, pack_taken_ + length), length);
    }

    std::string pack_;
    std::size_t pack_taken_ = 0;
};

}  // namespace loadproof::cases
